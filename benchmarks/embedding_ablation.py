"""The embedding model on OpenStax with each mechanism taken out, over three seeds, and on books it never saw.

Finished rows are kept in the work folder, so a run that was stopped carries on.
"""

import argparse
import csv
import json
import random
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.datasets import write_table
from benchmarks.openstax import write_training_data
from slatewise import Slatewise
from slatewise.storage import files
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.embedding import EmbeddingRecipe

SEEDS = (0, 1, 2)
SHUFFLED = "edges shuffled"
WHOLE = {"network.parent_share": 0.5}  # The default leaves this out, since that validates best.
ABLATIONS = {
    "whole model": {},
    "no TransE": {"network.entity_steps": 0},
    "no parents' words in prototypes": {"network.parent_share": 0},
    "no graph attention": {"network.heads": 0},
    "attention not masked": {"network.masked": False},
    "no cognitive-state mask in training": {"losses.simulated_students": 0},
    "no page memory": {"network.memory": 0},
    "no InfoNCE": {"losses.contrastive": 0},
    "no prototype losses": {"losses.topic": 0, "losses.concept": 0},
    "no path loss": {"losses.path": 0},
    "no Laplacian": {"losses.laplacian": 0},
    "no hyperbolic loss": {"losses.hyperbolic": 0},
    SHUFFLED: {},
}


def shuffle_edges(data: Path, seed: int) -> None:
    """The graph keeps its shape, but concepts change places in it."""
    concepts, edges = (list(csv.reader((data / n).open(encoding="utf-8"))) for n in ("concepts.csv", "edges.csv"))
    ids = [row[0] for row in concepts[1:]]
    moved = dict(zip(ids, random.Random(seed).sample(ids, len(ids)), strict=True))
    parents = {moved[row[0]]: moved.get(row[3], "") for row in concepts[1:]}
    write_table(data / "concepts.csv", concepts[0], ([*row[:3], parents[row[0]]] for row in concepts[1:]))
    write_table(data / "edges.csv", edges[0], ([moved[a], relation, moved[b]] for a, relation, b in edges[1:]))


def ablated(slatewise: Slatewise, folder: Path, work: Path, name: str, seed: int) -> dict[str, float]:
    kept = work / f"{name} {seed}.json"
    if not kept.exists():
        data = write_training_data(folder, work / "data")
        if name == SHUFFLED:
            shuffle_edges(data, seed)
        trained = slatewise.train("embedding", data, config={"loop.seed": seed, **WHOLE, **ABLATIONS[name]})
        recipe = EmbeddingRecipe(files.to_uri(data), slatewise.settings, run_here, no_progress)
        scores = recipe.scores(trained.bundle, "test")
        kept.write_text(json.dumps({"validation": trained.bundle.card.scores["score"], **scores}))
    return json.loads(kept.read_text())


def print_ablations(slatewise: Slatewise, folder: Path, work: Path) -> None:
    for name in ABLATIONS:
        runs = [ablated(slatewise, folder, work, name, seed) for seed in SEEDS]
        columns = {measure: [run[measure] for run in runs] for measure in runs[0]}
        if not ABLATIONS[name] and name != SHUFFLED:
            print("| |", " | ".join(columns), "|")
        print(f"| {name} |", " | ".join(f"{fmean(v):.3f} ± {stdev(v):.3f}" for v in columns.values()), "|", flush=True)


def print_left_out(slatewise: Slatewise, folder: Path, work: Path, book: str) -> None:
    """The book is in the graph only when it is scored, as for a user who imports a new subject."""
    trained = slatewise.train("embedding", write_training_data(folder, work / "data", book, in_graph=False))
    data = write_training_data(folder, work / "data", book)
    for name, scores in slatewise.evaluate("embedding", data, bundles=[trained.bundle_id]).items():
        print(f"| {book} | {name} |", " | ".join(f"{value:.3f}" for value in scores.values()), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--left-out", nargs="+", metavar="BOOK", help="such as chemistry, instead of the ablations")
    arguments = parser.parse_args()
    with Slatewise() as slatewise:
        for book in arguments.left_out or []:
            print_left_out(slatewise, arguments.folder, arguments.work, book)
        if not arguments.left_out:
            print_ablations(slatewise, arguments.folder, arguments.work)


if __name__ == "__main__":
    main()
