"""The demo district's questions as training data: each picture and printed answer, scanned several ways."""

import io
from random import Random

from PIL import Image, ImageEnhance

from slatewise.demo.curriculum import CONCEPTS, EDGES, QUESTIONS, Question
from slatewise.demo.pictures import draw_picture
from slatewise.demo.scans import printed_page
from slatewise.reports.spreadsheets import to_csv
from slatewise.storage import files

COPIES = 2


def write_examples(uri: str) -> str:
    """Each question's last right answer is for validation. The files are the same every time."""
    random, rows = Random(0), []
    for question in QUESTIONS:
        texts = question.reference, *question.right
        for index, text in enumerate(texts):
            is_held_out = index == len(texts) - 1
            for copy in range(1 if is_held_out else COPIES):
                name, buffer = f"images/{question.item_id}-{index}-{copy}.jpg", io.BytesIO()
                _image(question, text, random).save(buffer, "JPEG")
                files.write_bytes(files.join(uri, name), buffer.getvalue())
                rows.append([name, text, ";".join(question.concepts), "validation" if is_held_out else "train"])
    files.write_bytes(files.join(uri, "examples.csv"), to_csv(["image", "text", "concepts", "split"], rows))
    pictured = [[name, text, split] for name, text, _, split in rows if name.startswith("images/P")]
    files.write_bytes(files.join(uri, "captions.csv"), to_csv(["image", "text", "split"], pictured))
    files.write_bytes(files.join(uri, "concepts.csv"), to_csv(["concept_id", "name", "parent"], CONCEPTS))
    files.write_bytes(files.join(uri, "edges.csv"), to_csv(["source", "relation", "target"], EDGES))
    return uri


def _image(question: Question, text: str, random: Random) -> Image.Image:
    image = draw_picture(question.picture) if question.picture else printed_page(text, random)
    crooked = image.rotate(random.uniform(-4, 4), Image.Resampling.BICUBIC, fillcolor="white")
    return ImageEnhance.Brightness(crooked).enhance(random.uniform(0.85, 1.05))
