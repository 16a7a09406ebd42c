"""Time every endpoint of `slatewise serve` at concurrency 8, beside Infinity, an empty Serve endpoint and a bare loop.

The servers run one after another, on the same cores as the load generator. The data is the demo district's.
"""

import argparse
import base64
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.pages import SENTENCES, draw_page
from benchmarks.service import data_uri, load, running, slatewise_serve, timed
from kg_store.keys import Keys
from slatewise import Slatewise
from slatewise.config import Settings
from slatewise.demo.curriculum import QUESTIONS
from slatewise.demo.district import ROSTER, write_district
from slatewise.demo.scans import printed_page
from slatewise.models.towers.weights import weights_folder

SIZES = {"small": 60, "300 dpi": 300}  # In dots an inch of a Letter page.
WARM_UP, NEW_STUDENTS = 16, 2000
STUDENTS = [each[0] for each in ROSTER]


def district(folder: Path) -> tuple[dict[str, str], str]:
    """The variables that lead to a store with the demo's night and a corpus in it, and a key."""
    settings = {"storage": str(folder / "storage"), "database_url": f"sqlite:///{folder}/store.db"}
    with Slatewise(**settings) as slatewise:
        drop, graph = write_district(folder)
        slatewise.import_graph(*graph)
        slatewise.run(drop, folder / "out")
        slatewise.embed(drop, folder / "corpus")
        slatewise.store.set_corpus("default", str(folder / "corpus"))
        _, key = Keys(slatewise.store.database).create("default", "app")
    return {f"SLATEWISE_{name.upper()}": value for name, value in settings.items()}, key


def answers(kind: str, seed: int = 0) -> Iterator[dict[str, str]]:
    """Each has a word of its own in front, so that no model has seen it."""
    random, questions = Random(seed), [each for each in QUESTIONS if bool(each.picture) == (kind == "picture")]
    words = sorted({word for each in SENTENCES for word in each.split() if word.isalpha()})
    while True:
        item = random.choice(questions)
        text = f"{' '.join(random.sample(words, 2))}, {random.choice(item.right + item.wrong)}"
        yield {"student_id": random.choice(STUDENTS), "item_id": item.item_id, "answer": text}


def _encoded(bodies: list[dict]) -> list[bytes]:
    return [json.dumps(each).encode() for each in bodies]


def _warm(url: str, key: str, bodies: list, clients: int = 8) -> dict[str, float]:
    load(url, key, bodies[:WARM_UP])
    return timed(url, key, bodies[WARM_UP:], clients)


def known_images(images: dict[str, list[str]], students: list[str]) -> dict[str, list[bytes]]:
    return {
        size: _encoded(
            [{"input": image, "student_id": s} for image, s in islice(pairs, 2000 if size == "small" else 300)]
        )
        for size, some in images.items()
        for pairs in [zip(cycle(some[:7]), cycle(students))]
    }


def ours(url: str, key: str, images: dict[str, list[str]]) -> dict[str, dict[str, float]]:
    found, random = {}, Random(0)

    def measure(name: str, path: str, bodies: list) -> None:
        found[name] = _warm(f"{url}/{path}", key, bodies)
        print(name, found[name], file=sys.stderr, flush=True)

    for size, some in images.items():
        measure(f"unique images, {size}", "v1/embeddings", _encoded([{"input": each} for each in some]))
    for size, bodies in known_images(images, STUDENTS).items():
        measure(f"known image, {size}", "v1/embeddings", bodies)
    others = [f"new-{n}" for n in range(NEW_STUDENTS)]
    scores = [{"student_id": s, "item_id": QUESTIONS[0].item_id, "score": 0.5, "attempt": "1"} for s in others]
    measure("evidence", "v1/evidence", scores)
    first_calls = known_images({"small": images["small"]}, others)["small"]
    measure("known image, small, each student's first call", "v1/embeddings", first_calls)
    texts = [each["answer"] for each in islice(answers("open", 1), 400)]
    measure("text", "v1/embeddings", [{"input": each} for each in texts[:200]])
    measure("search", "v1/search", [{"query": each} for each in texts[200:]])
    measure("feedback", "v1/feedback", list(islice(answers("open"), 200)))
    measure("diagnosis", "v1/diagnosis", list(islice(answers("picture"), 300)))
    scans = [
        e | {"answer": "", "image": data_uri(printed_page(e["answer"], random))} for e in islice(answers("open", 2), 48)
    ]
    measure("feedback, a scan", "v1/feedback", scans)
    measure("recommendations", "v1/recommendations", [{"student_id": each} for each in STUDENTS * 8])
    measure("mastery", "v1/mastery", [f"student_id={each}" for each in STUDENTS * 20])
    for path in ("v1/students", "v1/items", "v1/graph", "v1/limits", "healthz", "readyz"):
        measure(path.removeprefix("v1/"), path, [""] * 500)
    return found


def bare_loop(images: list[str]) -> float:
    """Images a second through the tower alone, already decoded, in this process."""
    from slatewise.hardware import usable_cores
    from slatewise.intake.pages import Decoder
    from slatewise.models.embedding.predictor import EmbeddingModel, EmbeddingPredictor
    from slatewise.models.towers import Towers
    from slatewise.records import Document

    settings = Settings(embedding_bundle="pretrained")
    model, decoder = EmbeddingModel.in_use(settings), Decoder(settings)
    predictor = EmbeddingPredictor(model, Towers(settings, settings.hardware("cpu", usable_cores())))
    files = (Document("", str(n), 1, base64.b64decode(each.partition(",")[2])) for n, each in enumerate(images))
    pages = [decoder.page(each, 1, model.view) for each in files]
    predictor.embed_pages(pages[:WARM_UP])
    started = time.perf_counter()
    predictor.embed_pages(pages[WARM_UP:])
    return round((len(pages) - WARM_UP) / (time.perf_counter() - started), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--infinity", help="the `infinity_emb` command, in an environment of its own")
    parser.add_argument("--images", type=int, default=216)
    arguments = parser.parse_args()
    images = {size: [data_uri(draw_page(n, dpi)) for n in range(arguments.images)] for size, dpi in SIZES.items()}
    figures: dict[str, object] = {"kilobytes": {size: len(some[0]) * 3 // 4000 for size, some in images.items()}}
    with tempfile.TemporaryDirectory() as name:
        variables, key = district(folder := Path(name))
        with slatewise_serve(variables, folder / "log") as server:
            figures["slatewise"] = ours(server.url, key, images)
        with running([sys.executable, "-m", "benchmarks.empty_endpoint", "{port}"], "/", {}, folder / "log") as server:
            bodies = {"no body": [""] * 2000, **known_images(images, STUDENTS)}
            figures["empty endpoint"] = {name: _warm(server.url, "", some) for name, some in bodies.items()}
        figures["bare loop"] = bare_loop(images["small"])
        if arguments.infinity:
            model = str(weights_folder(Settings().image_model))
            command = [arguments.infinity, "v2", "--model-id", model, "--host", "127.0.0.1", "--port", "{port}"]
            with running(
                [*command, "--no-bettertransformer"], "/health", {"DO_NOT_TRACK": "1"}, folder / "log"
            ) as peer:
                figures["infinity"] = {
                    size: _warm(f"{peer.url}/embeddings", "", [{"input": [e], "modality": "image"} for e in some[:112]])
                    for size, some in images.items()
                }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
