import numpy as np
import pytest
import torch

from slatewise.models.feedback import highlighter
from slatewise.models.feedback.config import preset_config
from slatewise.models.feedback.decoder import Decoder
from slatewise.models.feedback.inputs import BACKGROUND_WIDTH, collate
from slatewise.models.feedback.objective import Objective
from slatewise.models.feedback.pages import owners_of, render
from slatewise.models.training.loop import as_tensors
from slatewise.models.training.shard import Shard


@pytest.fixture
def config(settings):
    torch.manual_seed(0)
    return preset_config("tiny", settings)


def row(sentences, seed, page=False):
    random = np.random.default_rng(seed)
    shapes = {
        "sentences": (sentences, 32),
        "priors": sentences,
        "background": BACKGROUND_WIDTH,
        "task": 64,
        "contrast": (2, 32),
    }
    made = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    made |= {
        "is_sentence": np.ones(sentences, bool),
        "wrong": np.arange(sentences) == 1,
        "shown": np.array(1, np.float32),
    }
    made |= {
        "is_correct": np.array(True),
        "prompts": random.integers(5, 70, 4 + seed),
        "targets": random.integers(5, 70, 3 + seed),
    }
    if page:
        made |= {"patches": random.normal(size=(16, 32)).astype(np.float16), "has_ink": np.arange(16) < 9}
        made["owners"] = np.where(made["has_ink"], np.arange(16) % sentences, -1)
    return made


def batch_of(*rows):
    return as_tensors(collate(rows, 32), "cpu")


def shaken(module):
    for each in module.parameters():
        each.data += 0.1 * torch.randn_like(each)
    return module


def test_untrained_it_leaves_the_counted_highlight_and_the_decoder_alone(config):
    batch = batch_of(row(3, 0, page=True))
    read = Objective(config, False).network(batch)
    torch.testing.assert_close(read.highlights.steps, batch["priors"])
    assert not read.conditions.any()
    assert read.highlights.weakness.max() < 0.5


@pytest.mark.parametrize("page", [False, True])
def test_padding_and_a_neighbours_page_change_nothing(config, page):
    network = shaken(Objective(config, False).network).eval()
    alone, together = network(batch_of(row(2, 0, page))), network(batch_of(row(2, 0, page), row(5, 1, page=True)))
    torch.testing.assert_close(together.highlights.steps[0, :2], alone.highlights.steps[0], atol=1e-4, rtol=0)
    torch.testing.assert_close(together.conditions[0, :5], alone.conditions[0], atol=1e-4, rtol=0)


def test_every_parameter_learns_and_none_lacks_a_gradient_without_pages(config):
    objective = shaken(Objective(config, True))
    for rows, is_used in (([row(3, 0), row(2, 1)], False), ([row(3, 0, True), row(2, 1)], True)):
        objective.zero_grad()
        sum(objective(batch_of(*rows), Shard(2)).values()).backward()
        tuned = {name: each.grad for name, each in objective.named_parameters() if each.requires_grad}
        assert all(each is not None and each.isfinite().all() for each in tuned.values())
        assert ([name for name, each in tuned.items() if not each.any()] == []) == is_used


def test_the_losses_of_the_map():
    flat = torch.full((1, 4, 4), 0.1, requires_grad=True)
    highlighter.tv_losses(flat).sum().backward()
    assert flat.grad.isfinite().all()
    wrong = torch.eye(4, dtype=torch.bool)[None]
    assert (
        highlighter.hinge_losses(wrong.float(), wrong, 0.5)
        == 0
        < highlighter.hinge_losses(1 - wrong.float(), wrong, 0.5)
    )
    both, steps = torch.ones(1, 2, dtype=torch.bool), torch.tensor([[9.0, -9.0]])
    same, opposite = (highlighter.js_losses(steps, torch.tensor([each]), both) for each in ([1.0, 0], [0, 1.0]))
    assert (float(same), float(opposite)) == pytest.approx((0, np.log(2)), abs=1e-3)


def test_prototypes_fitted_to_sound_work_give_other_work_more_energy():
    torch.manual_seed(0)
    prototypes, sound = highlighter.Prototypes(2, 4, 1), torch.randn(200, 4) * torch.tensor([1, 1, 0.1, 0.1])
    optimizer = torch.optim.Adam(prototypes.parameters(), 0.1)
    for _ in range(100):
        optimizer.zero_grad()
        prototypes(sound)[1].mean().backward()
        optimizer.step()
    assert abs(prototypes(sound)[0].mean()) < 0.6
    assert prototypes(torch.tensor([0, 0, 1.0, 1.0]))[0] > 3


def test_the_fast_loop_writes_what_transformers_does(config):
    decoder = shaken(
        Decoder(config.towers.decoder, config.decoder.model_copy(update={"coverage": 0, "no_repeat": 2}))
    ).eval()
    batch = batch_of(*(row(2, seed) for seed in range(6)))
    with torch.no_grad():
        decoder.model.lm_head.weight[1] *= 3  # So that some texts end before others.
        ours = decoder.write(*decoder.memory(torch.zeros(6, 0, 32), batch["prompts"][:, :0] > 0, batch["prompts"]))[0]
    theirs = decoder.model.generate(
        batch["prompts"], attention_mask=batch["prompts"] > 0, max_new_tokens=24, no_repeat_ngram_size=2
    )
    assert ours == [each[1 : 1 + len(text)] for each, text in zip(theirs.tolist(), ours, strict=True)]
    assert max(map(len, ours)) > 5


def test_a_rendered_page_says_which_sentence_is_on_each_patch():
    _, words = render("First line.\n" + "\n" * 8 + "Second line.")
    owners = owners_of(words, [(0, 11), (20, 32)], 4).reshape(4, 4)
    assert (owners[0, 0], owners[3, 0], set(owners[:, 2:].ravel())) == (0, 1, {-1})
