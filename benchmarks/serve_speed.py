"""Time every endpoint of `slatewise serve` at concurrency 8, beside Infinity, an empty Serve endpoint and a bare loop.

The servers share their cores with the load generator, and take turns in short rounds, so that a machine whose speed
drifts favours none. The data is the demo district's.
"""

import argparse
import base64
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

from benchmarks.pages import SENTENCES, draw_page
from benchmarks.service import data_uri, figures_of, load, running, slatewise_serve
from kg_store.keys import Keys
from slatewise import Slatewise
from slatewise.config import Settings
from slatewise.demo.curriculum import QUESTIONS
from slatewise.demo.district import ROSTER, write_district
from slatewise.demo.scans import printed_page
from slatewise.models.towers.weights import weights_folder

SIZES = {"small": 60, "300 dpi": 300}  # In dots an inch of a Letter page.
WARM_UP, ROUNDS = 16, 4
NEW_STUDENTS = [f"new-{n}" for n in range(2000)]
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


def known_images(images: list[str], students: list[str], count: int) -> list[bytes]:
    pairs = islice(zip(cycle(images[:7]), cycle(students)), count)
    return _encoded([{"input": image, "student_id": student} for image, student in pairs])


def in_turns(key: str, **contenders: tuple[str, list]) -> dict[str, dict[str, float]]:
    """Each is a URL and its bodies."""
    seconds, replies = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}
    for url, bodies in contenders.values():
        load(url, key, bodies[:WARM_UP])
    for turn, (name, (url, bodies)) in product(range(ROUNDS), contenders.items()):
        size, started = (len(bodies) - WARM_UP) // ROUNDS, time.perf_counter()
        replies[name] += load(url, key, bodies[WARM_UP + turn * size :][:size])
        seconds[name] += time.perf_counter() - started
    return {name: figures_of(replies[name], seconds[name]) for name in contenders}


def other_endpoints(url: str, key: str) -> Iterator[tuple[str, dict[str, float]]]:
    random, texts = Random(0), [each["answer"] for each in islice(answers("open", 1), 400)]
    scans = [
        each | {"answer": "", "image": data_uri(printed_page(each["answer"], random))}
        for each in islice(answers("open", 2), 48)
    ]
    score = {"item_id": QUESTIONS[0].item_id, "score": 0.5, "attempt": "1"}
    for name, bodies in {
        "v1/embeddings, text": [{"input": each} for each in texts[:200]],
        "v1/search": [{"query": each} for each in texts[200:]],
        "v1/feedback": list(islice(answers("open"), 200)),
        "v1/feedback, a scan": scans,
        "v1/diagnosis": list(islice(answers("picture"), 300)),
        "v1/recommendations": [{"student_id": each} for each in STUDENTS * 8],
        "v1/mastery": [f"student_id={each}" for each in STUDENTS * 20],
        **{path: [""] * 500 for path in ("v1/students", "v1/items", "v1/graph", "v1/limits", "healthz", "readyz")},
        "v1/evidence": [{"student_id": each, **score} for each in NEW_STUDENTS],
    }.items():
        yield name, in_turns(key, only=(f"{url}/{name.partition(',')[0]}", bodies))["only"]


def comparisons(url: str, key: str, empty: str, infinity: str | None, count: int) -> Iterator[tuple[str, object]]:
    url += "/v1/embeddings"
    for size, dpi in SIZES.items():
        images = [data_uri(draw_page(n, dpi)) for n in range(count)]
        size += f" ({len(images[0]) * 3 // 4000} KB)"
        theirs = _encoded([{"input": [each], "modality": "image"} for each in images[: count // 2]])
        peer = {"infinity": (f"{infinity}/embeddings", theirs)} if infinity else {}
        found = in_turns(key, slatewise=(url, _encoded([{"input": each} for each in images])), **peer)
        yield f"unique images, {size}", {**found, "bare_loop": bare_loop(images)}
        groups = {"known image": STUDENTS} | ({"each student's first call": NEW_STUDENTS} if dpi < 100 else {})
        for name, students in groups.items():
            known = known_images(images, students, len(NEW_STUDENTS) if dpi < 100 else 400)
            empties = {"empty": (empty, [""] * len(known)), "empty_same_body": (empty, known)}
            yield f"{name}, {size}", in_turns(key, slatewise=(url, known), **empties)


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
    parser.add_argument("--infinity", help="the `infinity_emb` command. It needs the model's spiece.model in the cache")
    parser.add_argument("--images", type=int, default=224)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        variables, key = district(folder := Path(name))
        url = servers.enter_context(slatewise_serve(variables, folder / "log")).url
        for each in other_endpoints(url, key):
            print(json.dumps(each), flush=True)
        command = [sys.executable, "-m", "benchmarks.empty_endpoint", "{port}"]
        empty, infinity = servers.enter_context(running(command, "/", {}, folder / "empty.log")).url, None
        if arguments.infinity:
            command = [arguments.infinity, "v2", "--model-id", str(weights_folder(Settings().image_model))]
            command += ["--host", "127.0.0.1", "--port", "{port}", "--no-bettertransformer"]
            variables = {"DO_NOT_TRACK": "1", "INFINITY_HOME": str(folder / "infinity")}
            infinity = servers.enter_context(running(command, "/health", variables, folder / "peer.log")).url
        for each in comparisons(url, key, empty, infinity, arguments.images):
            print(json.dumps(each), flush=True)


if __name__ == "__main__":
    main()
