"""What the pre-trained weights must be able to do."""

import numpy as np
import pytest
from PIL import Image

from benchmarks import datasets, marking_quality
from benchmarks.pages import write_pages
from slatewise import Slatewise
from slatewise.demo.pictures import SCENES, draw_picture
from slatewise.models.towers.weights import weights_folder
from tests.support.files import write_csv

pytestmark = pytest.mark.integration


@pytest.fixture
def slatewise(real_settings):
    with Slatewise(**real_settings.model_dump()) as slatewise:
        yield slatewise


def test_the_fast_path_keeps_the_plain_embedding(slatewise, tmp_path):
    import torch
    from transformers import AutoImageProcessor, AutoModel

    folder = weights_folder(slatewise.settings.image_model)
    model, processor = AutoModel.from_pretrained(folder), AutoImageProcessor.from_pretrained(folder)
    for path in [*write_pages(tmp_path, 8, 300), *write_pages(tmp_path / "600", 6, 600)[4:]]:
        with torch.inference_mode():
            plain = model.vision_model(**processor(Image.open(path).convert("RGB"), return_tensors="pt")).pooler_output
        assert slatewise.embed_file(path)[0] @ torch.nn.functional.normalize(plain)[0].numpy() >= 0.99


def test_texts_find_their_pictures(slatewise, tmp_path):
    for name in SCENES:
        draw_picture(name).save(tmp_path / f"{name}.png")
    pictures = np.concatenate([slatewise.embed_file(tmp_path / f"{name}.png") for name in SCENES])
    texts = slatewise.embed_texts([f"a drawing of a {name}" for name in SCENES])
    assert list((texts @ pictures.T).argmax(axis=1)) == list(range(len(SCENES)))


def test_a_page_of_two_pictures_moves_toward_the_weak_concept_with_no_training(slatewise, tmp_path):
    names, page = ["boat", "house"], Image.new("RGB", (800, 300))
    for at, name in enumerate(names):
        page.paste(draw_picture(name), (400 * at, 0))
    page.save(tmp_path / "page.png")
    rows = [["concept_id", "name"], *([name, f"a drawing of a {name}"] for name in SCENES)]
    slatewise.import_graph(write_csv(tmp_path / "concepts.csv", rows))
    students = [{"boat": 0.1, "house": 0.9}, {"boat": 0.9, "house": 0.1}]
    (vectors,) = slatewise.personalise(tmp_path / "page.png", students)
    assert (vectors @ slatewise.embed_texts([f"a {name}" for name in names]).T).argmax(axis=1).tolist() == [0, 1]
    weights = slatewise.heatmap(tmp_path / "page.png", students[0]).weights
    assert weights[:, :3].mean() > weights[:, 4:].mean() + 0.3


def test_paraphrase_error_negation_and_a_point_at_the_end_of_a_long_answer(slatewise):
    answers = [
        "Heat from the sun makes the water evaporate.",
        "Dogs drink it all.",
        "The sun does not heat the water and it does not evaporate.",
        "We went outside after lunch to look. " * 100 + "The sun heats up the water so it evaporates.",
    ]
    marks = slatewise.mark(
        answers, question="Why do puddles dry?", reference="The sun heats the water and it evaporates."
    )
    assert [mark.verdict for mark in marks] == ["correct", "incorrect", "incorrect", "correct"]


def test_the_picture_counts(slatewise, tmp_path):
    def score(scene):
        draw_picture(scene).save(tmp_path / f"{scene}.png")
        question = {"question": "What is happening?", "reference": "Something is moving along."}
        return slatewise.mark(["A boat is sailing."], **question, picture=tmp_path / f"{scene}.png")[0].score

    assert score("boat") > score("house") + 0.05


@pytest.mark.slow
def test_learners_answers_on_a_fresh_install(slatewise, evaluation_data, tmp_path):
    labelled = datasets.sails(evaluation_data / "sails", learners=True)
    summary = slatewise.run(datasets.write_drop(labelled, tmp_path / "drop"), tmp_path / "out")
    scores = marking_quality.score(labelled, tmp_path / "out")
    assert summary.processed == scores["answers"] == 2820
    assert scores["auc"] >= 0.88
    assert scores["macro_f1"] >= 0.75
    assert scores["review_share"] < 0.15


def test_misreadings_are_named_and_boxed_and_other_wordings_are_not(slatewise, tmp_path):
    draw_picture("house").save(tmp_path / "house.png")
    answers = {
        "the tre stand beside house": [],
        "A tree stands next to a bus.": [("wrong_object", "bus")],
        "A tree stands far from a house.": [("wrong_position", "far from")],
        "I had soup for lunch": [("off_topic", "I had soup for lunch")],
    }
    asked = {
        "question": "What do you see?",
        "reference": "A tree stands next to a house.",
        "picture": tmp_path / "house.png",
    }
    *marks, foreign = slatewise.mark([*answers, "Un árbol junto a una casa."], **asked)
    assert [[(e.kind, e.quote) for e in mark.findings if e.kind != "covered"] for mark in marks] == list(
        answers.values()
    )
    assert (marks[0].verdict, foreign.status) == ("correct", "review")
    box = marks[1].findings[0].region
    assert (box.left, box.top, box.right, box.bottom) == pytest.approx((45, 65, 225, 250), abs=20)
