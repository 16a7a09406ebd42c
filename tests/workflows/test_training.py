import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors import numpy as safetensors

from slatewise import InputError, Slatewise
from slatewise.storage.bundles import WEIGHTS, Shelf
from slatewise.workflows.training.looping import train_here
from slatewise.workflows.training.train import Training
from tests.support.files import example_rows, read_vectors, write_examples

LONGER = {"loop.epochs": 8, "loop.learning_rate": 0.01}


@pytest.fixture
def data(tmp_path):
    return write_examples(tmp_path / "data")


@pytest.fixture
def slatewise(settings):
    with Slatewise(**settings.model_dump()) as slatewise:
        yield slatewise


@pytest.fixture
def trained(slatewise, data):
    return slatewise.train("embedding", data, preset="tiny", config=LONGER)


def altered(settings, bundle, change):
    contents = {name: bundle.read(name) for name in bundle.card.checksums}
    weights = bundle.weights()
    card = change(weights) or bundle.card
    return Shelf(settings, "embedding").add(card, contents | {WEIGHTS: safetensors.save(weights)}).card.bundle_id


def test_training_beats_a_fresh_install_and_promotes_nothing(slatewise, trained, data):
    scores = slatewise.evaluate("embedding", data)
    assert list(scores) == ["tower", "pretrained", trained.bundle_id]
    assert scores[trained.bundle_id]["topic_top1"] > 0.9 > scores["pretrained"]["topic_top1"]
    assert slatewise.embedding_version.startswith("pretrained")
    again = slatewise.evaluate("embedding", data, split="validation")[trained.bundle_id]
    assert again == pytest.approx({name: trained.bundle.card.scores[name] for name in again})


def test_a_corpus_follows_promotion_and_is_never_searched_across_bundles(slatewise, trained, data, tmp_path):
    corpus = tmp_path / "corpus"
    slatewise.embed(data, corpus)
    before = read_vectors(corpus)
    assert slatewise.search(corpus, image=data / "4.png")[0].path == "4.png"
    slatewise.promote(trained.bundle_id)
    with pytest.raises(InputError, match="cannot be compared"):
        slatewise.search(corpus, "red")
    summary = slatewise.embed(data, corpus)
    assert (summary.processed, summary.model_version) == (48, trained.bundle_id)
    np.testing.assert_allclose(read_vectors(corpus)["4.png", 1], slatewise.embed_file(data / "4.png")[0], atol=1e-3)
    assert {int(hit.path[:-4]) % 3 for hit in slatewise.search(corpus, image=data / "4.png")} == {1}
    slatewise.rollback("embedding")
    slatewise.embed(data, corpus)
    assert read_vectors(corpus) == before
    with pytest.raises(InputError, match="nothing to roll back"):
        slatewise.rollback("embedding")


def test_pages_that_an_older_bundle_embedded_are_left_out(slatewise, trained, data, tmp_path):
    slatewise.embed(data, tmp_path / "corpus")
    slatewise.promote(trained.bundle_id)
    (data / "4.png").unlink()
    slatewise.embed(data, tmp_path / "corpus", keep_missing=True)
    with pytest.warns(UserWarning, match="1 pages that another model"):
        assert len(slatewise.search(tmp_path / "corpus", "red", top=100)) == 47


def test_promotion_refuses_what_is_not_finite_damaged_or_worse(slatewise, settings, trained, data, tmp_path):
    bundle = trained.bundle
    with pytest.raises(InputError, match="not finite"):
        slatewise.promote(altered(settings, bundle, lambda weights: weights["codes"].fill(np.nan)))
    shutil.copytree(bundle.uri, tmp_path / "copy")
    (tmp_path / "copy" / WEIGHTS).write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        slatewise.promote(str(tmp_path / "copy"))
    slatewise.promote(trained.bundle_id)
    worse = slatewise.train("embedding", data, preset="tiny", config={"loop.epochs": 1, "loop.learning_rate": 1e-9})
    with pytest.raises(InputError, match="which is in use, scores"):
        slatewise.promote(worse.bundle_id)

    def boast(weights):
        weights["blend"].fill(0)
        return replace(bundle.card, scores={"score": 1.0}, data=bundle.card.data | {"validation": "other rows"})

    with pytest.raises(InputError, match="which is in use, scores"):
        slatewise.promote(altered(settings, bundle, boast))
    assert slatewise.embedding_version == trained.bundle_id


def test_a_bundle_is_one_tenants_until_another_adopts_it(settings, trained):
    with Slatewise(**settings.model_dump() | {"tenant": "other"}) as other:
        with pytest.raises(InputError, match="not a bundle"):
            other.promote(trained.bundle_id)
        other.promote(trained.bundle.uri)
        shutil.rmtree(trained.bundle.uri)
        assert other.embed_texts(["red"]).shape == (1, 48)


def test_a_card_cannot_name_files_outside_its_bundle(slatewise, trained, tmp_path):
    shutil.copytree(trained.bundle.uri, tmp_path / "copy")
    card = json.loads((tmp_path / "copy/bundle.json").read_text())
    (tmp_path / "copy/bundle.json").write_text(json.dumps(card | {"checksums": {"../../elsewhere.txt": ""}}))
    with pytest.raises(InputError, match="outside its folder"):
        slatewise.promote(str(tmp_path / "copy"))


def test_an_interrupted_run_ends_with_the_same_weights(settings, data):
    def interrupted(task, run, settings, report):
        def stop(history):
            if len(history) == 3:
                raise KeyboardInterrupt

        train_here(task, run, settings, stop)

    training = Training("embedding", data, settings, "tiny", ["loop.epochs=5", "loop.learning_rate=0.01"])
    whole = training.run()
    with pytest.raises(KeyboardInterrupt):
        training.run(interrupted)
    resumed = training.run()
    assert (whole.resumed_after, resumed.resumed_after) == (None, 2)
    assert resumed.history[-1]["loss/topic"] == whole.history[-1]["loss/topic"]
    assert resumed.bundle_id == whole.bundle_id


def test_training_stops_when_validation_stalls_or_it_diverges(slatewise, data):
    def train(rate):
        config = {"loop.epochs": 30, "loop.patience": 2, "loop.learning_rate": rate}
        return slatewise.train("embedding", data, preset="tiny", config=config)

    assert len(train(1e-12).history) == 3
    diverged = train(1e30)
    assert diverged.diverged
    assert diverged.bundle.is_finite()


@pytest.mark.slow
def test_the_paper_preset_tunes_the_towers(slatewise, settings, data):
    changes = {"loop.epochs": 2, "loop.batch_size": 8, "loop.tower_learning_rate": 1e-3, "network.entity_steps": 2}
    trained = slatewise.train("embedding", data, preset="paper", config=changes | {"loop.learning_rate": 0.003})
    assert trained.best_epoch > 0
    before = slatewise.embed_file(data / "0.png")
    with Slatewise(**settings.model_dump() | {"embedding_bundle": trained.bundle_id}) as tuned:
        assert not np.allclose(tuned._material.features(tuned._open(data / "0.png"), 1).pooled, before, atol=0.02)
    again = slatewise.evaluate("embedding", data, split="validation")[trained.bundle_id]
    assert again["map_page_to_page"] == pytest.approx(trained.bundle.card.scores["map_page_to_page"], abs=0.02)


@pytest.mark.parametrize("tuned", [{}, {"towers.tuned": True, "towers.sentence": None, "towers.windows": 1}])
@pytest.mark.slow
def test_a_timm_backbone(slatewise, data, tmp_path, tuned):
    import timm

    sizes = {"img_size": 32, "patch_size": 8, "embed_dim": 24, "depth": 1}
    backbone = timm.create_model("vit_tiny_patch16_224", **sizes, pretrained_cfg_overlay={"input_size": (3, 32, 32)})
    timm.models.save_for_hf(backbone, tmp_path, model_args=sizes, safe_serialization=True)
    config = {"towers.image": tmp_path, "towers.grid": 2, **LONGER, **tuned}
    trained = slatewise.train("embedding", data, preset="tiny", config=config)
    assert slatewise.evaluate("embedding", data)[trained.bundle_id]["topic_top1"] > 0.9


def test_the_tenants_graph_is_used_when_the_data_has_none(slatewise, data):
    slatewise.import_graph(data / "concepts.csv")
    (data / "concepts.csv").unlink()
    card = slatewise.train("embedding", data, preset="tiny").bundle.card
    assert (card.graph["version"], card.data["examples"]["train"]) == (1, len(example_rows()) // 2)


@pytest.mark.parametrize("change", ["loop.epoch=3", "loop.epochs=0", "loop", "network.dropout=nan", "towers.tuned=1"])
def test_a_bad_setting_is_refused(settings, data, change):
    with pytest.raises(InputError, match=change.partition("=")[0].partition(".")[0]):
        Training("embedding", data, settings, "tiny", [change])
