import shutil

import numpy as np
import pytest
from PIL import Image

from kg_store import MarkedAnswer, StoredItem, Student
from slatewise import InputError, Slatewise
from tests.support.files import picture, write_examples, write_pictures

WEAK_IN_RED, WEAK_IN_BLUE = {"red": 0.0, "blue": 1.0}, {"red": 1.0, "blue": 0.0}


@pytest.fixture
def slatewise(settings):
    with Slatewise(**settings.model_dump()) as slatewise:
        yield slatewise


@pytest.fixture
def data(slatewise, tmp_path):
    """A model of colours is in use, and the data is embedded. Student 007 is weak in red, and 008 unassessed."""
    data = write_examples(tmp_path / "data")
    slatewise.import_graph(data / "concepts.csv")
    config = {"loop.epochs": 8, "loop.learning_rate": 0.01, "network.memory": 40}
    slatewise.promote(slatewise.train("embedding", data, preset="tiny", config=config).bundle_id)
    slatewise.embed(data, tmp_path / "corpus")
    page = Image.open(data / "0.png")
    page.paste(Image.open(data / "2.png"), (60, 0))
    page.save(tmp_path / "red-blue.png")
    slatewise.store.save_students([Student("007", "", ("4A",)), Student("008", "", ("4A",))])
    slatewise.store.save_items([StoredItem("Q", "1", "", "?", ["!"], [], ["red"], "open")])
    slatewise.store.save_answers([MarkedAnswer("007", "Q", str(n), "1", "ok", 0.0) for n in range(8)])
    return data


def test_the_store_personalises_vectors_heat_and_search(slatewise, data, tmp_path):
    page, corpus = tmp_path / "red-blue.png", tmp_path / "corpus"
    as_stored = {"red": slatewise.mastery("007")[0].p_mastery}
    (vectors,) = slatewise.personalise(page, [*slatewise.class_members("4A"), as_stored, WEAK_IN_BLUE])
    np.testing.assert_allclose(vectors[0], vectors[2], atol=1e-6)
    np.testing.assert_allclose(vectors[1], slatewise.embed_file(page)[0], atol=1e-4)
    toward_red = (slatewise.embed_file(data / "0.png") - slatewise.embed_file(data / "2.png"))[0]
    assert vectors[0] @ toward_red > vectors[1] @ toward_red > vectors[3] @ toward_red

    heat = slatewise.heatmap(page, "007")
    assert heat.weights[:, :2].mean() > 0.6 > 0.4 > heat.weights[:, 2:].mean()
    assert heat.gaps == ["red"]
    untinted = slatewise.heatmap(page, "008")
    assert untinted.gaps == []
    assert untinted.image.crop((0, 0, 120, 160)).tobytes() == Image.open(page).tobytes()

    best = [slatewise.search(corpus, image=page, student=each)[0].path for each in (WEAK_IN_RED, WEAK_IN_BLUE)]
    assert [int(path[:-4]) % 3 for path in best] == [0, 2]


def test_a_students_text_search_scores_personalised_pages(slatewise, data, tmp_path):
    (data / "5.png").unlink()
    picture(99).save(data / "6.png")
    plain = {hit.path: hit.score for hit in slatewise.search(tmp_path / "corpus", "red", top=48)}
    hits = slatewise.search(tmp_path / "corpus", "red", student="007", top=48)
    scores = {hit.path: hit.score for hit in hits}
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    expected = slatewise.personalise(data / "1.png", ["007"])[0, 0] @ slatewise.embed_texts(["red"])[0]
    assert scores["1.png"] == pytest.approx(expected, abs=1e-5)
    assert (scores["5.png"], scores["6.png"]) == (plain["5.png"], plain["6.png"])


def test_tags_and_clusters_name_the_concepts(slatewise, data, tmp_path):
    assert slatewise.tags(data / "1.png")[0][0].name == "Green things"
    clusters = slatewise.clusters(tmp_path / "corpus", count=3)
    found = {
        each.tags[0].concept_id.replace("navy", "blue"): {int(p.path[:-4]) % 3 for p in each.pages} for each in clusters
    }
    assert found == {"red": {0}, "green": {1}, "blue": {2}}


def test_the_index_follows_the_corpus(slatewise, tmp_path):
    source, corpus = write_pictures(tmp_path / "source", range(5)), tmp_path / "corpus"

    def found():
        hits = slatewise.search(corpus, image=source / "1.png")
        return sorted(hit.path for hit in hits)

    slatewise.embed(source, corpus)
    assert len(found()) == 5
    shutil.copy(source / "1.png", source / "copy.png")
    write_pictures(source, [7])
    slatewise.embed(source, corpus)
    assert (corpus / "index.faiss").exists()
    assert found()[-2:] == ["7.png", "copy.png"]
    (source / "0.png").unlink()
    slatewise.embed(source, corpus)
    assert not (corpus / "index.faiss").exists()
    (corpus / "index.faiss").write_text("damaged")
    assert found() == ["1.png", "2.png", "3.png", "4.png", "7.png", "copy.png"]
    assert [each.tags for each in slatewise.clusters(corpus, count=2)] == [[], []]


def test_what_cannot_be_done_is_explained(slatewise, tmp_path):
    data = write_examples(tmp_path / "data")
    with pytest.raises(InputError, match="no concept graph"):
        slatewise.tags(data / "0.png")
    slatewise.import_graph(data / "concepts.csv")
    assert slatewise.personalise(data / "0.png", [WEAK_IN_RED]).shape == (1, 1, 32)
    for message, call in {
        "no student 'nobody'": lambda: slatewise.personalise(data / "0.png", ["nobody"]),
        "no concept 'mauve'": lambda: slatewise.personalise(data / "0.png", [{"mauve": 0}]),
        "from 0 to 1": lambda: slatewise.personalise(data / "0.png", [{"red": float("nan")}]),
        "no page 2": lambda: slatewise.heatmap(data / "0.png", {}, page=2),
        "no class": lambda: slatewise.class_members("9Z"),
        "not the output": lambda: slatewise.search(data, "red"),
        "either a text or an image": lambda: slatewise.search(data, " "),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
