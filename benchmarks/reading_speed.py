"""Time the reading of printed pages beside RapidOCR's defaults, and of handwritten lines beside transformers' TrOCR.

Each pair takes turns, on the same cores and after start-up. RapidOCR's default engine needs `pip install onnxruntime`.
"""

import argparse
import json
import tempfile
import textwrap
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from benchmarks.handwriting import DPI, hand, write_in
from benchmarks.stack_quality import childrens_answers, error_rate
from slatewise.config import Settings
from slatewise.hardware import switch_off_telemetry, usable_cores
from slatewise.intake.pages import Decoder
from slatewise.models.towers.handwriting import tidied
from slatewise.models.towers.weights import weights_folder
from slatewise.records import Answer, Item
from slatewise.storage.files import find_file
from slatewise.workflows.assess import ReadScans


def printed_page(path: Path, texts: Sequence[str], lines: int, font: Path, random: Random) -> str:
    page, size = Image.new("L", (2550, 3300), 244), 300 * random.uniform(10, 13) / 72
    rows = textwrap.wrap(" ".join(random.sample(texts, 4 * lines)), 72)[:lines]
    for row, text in enumerate(rows):
        ImageDraw.Draw(page).text((250, 280 + 1.45 * size * row), text, 30, ImageFont.truetype(font, size))
    page = page.rotate(random.uniform(-0.8, 0.8), Image.Resampling.BICUBIC, fillcolor=244).filter(
        ImageFilter.GaussianBlur(0.8)
    )
    noise = np.random.default_rng(random.getrandbits(32)).integers(0, 9, page.size[::-1], np.uint8)
    Image.fromarray(np.asarray(page) + noise).save(path, quality=85)
    return " ".join(rows)


def written_line(text: str, font: Path, random: Random) -> tuple[np.ndarray, str]:
    page = Image.new("L", (round(8.5 * DPI), 11 * DPI), 255)
    written = write_in(page, (16, 100, 420, 145), text, hand(font, random), random)
    line = ImageOps.expand(page.crop(ImageOps.invert(page).getbbox()), 8, 255).filter(ImageFilter.GaussianBlur(0.7))
    return np.asarray(line.convert("RGB")), written


def in_turns(
    readers: dict[str, Callable[[Sequence], list[str]]], inputs: Sequence, truth: Sequence[str], size: int
) -> dict:
    seconds, read = defaultdict(float), defaultdict(list)
    for each in readers.values():
        each(inputs[:1])
    for start in range(1, len(inputs), size):
        for name, each in readers.items():
            started = time.perf_counter()
            read[name] += each(inputs[start : start + size])
            seconds[name] += time.perf_counter() - started
    found = {
        name: {
            "a_second": round(len(read[name]) / seconds[name], 3),
            "error_rate": error_rate(list(zip(read[name], truth[1:], strict=True))),
        }
        for name in readers
    }
    ours, theirs = seconds.values()
    return {**found, "ratio": round(theirs / ours, 2)}


def pages(texts: Sequence[str], fonts: Sequence[Path], lines: int, count: int, settings: Settings) -> dict:
    import rapidocr

    random, decoder, reader, peer = (
        Random(lines),
        Decoder(settings),
        ReadScans(settings, usable_cores()),
        rapidocr.RapidOCR(),
    )

    def ours(paths: Sequence[Path]) -> list[str]:
        work = [(Item("", "", ()), Answer("", "", "", "", decoder.open(find_file(str(each))))) for each in paths]
        return [answer.text for _, answer in reader(work)]

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{n}.jpg") for n in range(count + 1)]
        truth = [printed_page(each, texts, lines, random.choice(fonts), random) for each in paths]
        return in_turns(
            {"slatewise": ours, "rapidocr": lambda some: [" ".join(peer(e).txts) for e in some]}, paths, truth, 2
        )


def handwriting(texts: Sequence[str], fonts: Sequence[Path], count: int, settings: Settings) -> dict:
    import torch
    import transformers

    random, folder = Random(0), weights_folder(settings.handwriting_model)
    lines, truth = zip(
        *(written_line(e, random.choice(fonts), random) for e in random.sample(texts, count + 1)), strict=True
    )
    tower, model = (
        ReadScans(settings, usable_cores()).handwriting,
        transformers.VisionEncoderDecoderModel.from_pretrained(folder),
    )
    resize, tokenizer = (
        transformers.AutoImageProcessor.from_pretrained(folder),
        transformers.RobertaTokenizer.from_pretrained(folder),
    )

    @torch.inference_mode()
    def theirs(line: np.ndarray) -> str:
        """With room for a whole line: the default of 20 tokens would cut some. Its punctuation is tidied too."""
        tokens = model.generate(resize(Image.fromarray(line), return_tensors="pt").pixel_values, max_new_tokens=48)
        return tidied(tokenizer.decode(tokens[0], skip_special_tokens=True))

    # Two lines a call is what an answer box gives.
    readers = {
        "slatewise": lambda some: [text for text, _ in tower(some)],
        "transformers": lambda some: list(map(theirs, some)),
    }
    return in_turns(readers, lines, truth, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scientsbank", type=Path)
    parser.add_argument("--print-fonts", type=Path, nargs="*", default=[])
    parser.add_argument("--handwriting-fonts", type=Path, nargs="*", default=[])
    parser.add_argument("--pages", type=int, default=8)
    parser.add_argument("--lines", type=int, default=50)
    arguments, settings = parser.parse_args(), Settings()
    switch_off_telemetry()
    texts = childrens_answers(arguments.scientsbank)
    for lines in (5, 35) if arguments.print_fonts else ():
        print(
            f"pages of {lines} lines",
            json.dumps(pages(texts, arguments.print_fonts, lines, arguments.pages, settings)),
            flush=True,
        )
    if arguments.handwriting_fonts:
        print(
            "handwritten lines", json.dumps(handwriting(texts, arguments.handwriting_fonts, arguments.lines, settings))
        )


if __name__ == "__main__":
    main()
