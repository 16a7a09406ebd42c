import pytest
import torch
from torch.nn.functional import normalize

from slatewise.models.embedding import losses
from slatewise.models.embedding.entities import TransE

WHOLE = slice(None)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def minimised(loss, start, steps=200):
    value = start.clone().requires_grad_()
    optimizer = torch.optim.Adam([value], 0.05)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(value).sum().backward()
        optimizer.step()
    return value.detach()


def unit(*shape):
    return normalize(torch.randn(*shape), dim=-1)


def present(*shape):
    return torch.ones(*shape, dtype=torch.bool)


def test_contrastive_pairs_each_page_with_its_text():
    texts, alike = unit(8, 16), torch.eye(8, dtype=torch.bool)
    pages = minimised(lambda each: losses.contrastive(normalize(each), texts, alike, WHOLE, 0.1), unit(8, 16))
    assert (pages @ texts.T).argmax(1).tolist() == list(range(8))


def test_another_text_of_the_same_page_is_no_negative():
    same = unit(1, 16).expand(2, -1)
    assert losses.contrastive(same, same, present(2, 2), WHOLE, 0.1).tolist() == [0, 0]
    assert losses.contrastive(same, same, torch.eye(2, dtype=torch.bool), WHOLE, 0.1).min() > 0.6


def test_concept_moves_chance_to_the_concept_and_those_below_it():
    inside = torch.tensor([[False, True, True, False]])
    logits = minimised(lambda each: losses.concept(each, inside), torch.tensor([[3.0, 0, 0, 1]]))
    assert logits.softmax(-1)[inside].sum() > 0.98


def test_path_makes_a_page_nearer_to_each_later_step():
    steps = unit(1, 4, 16)
    page = minimised(lambda each: losses.path(normalize(each), steps, present(1, 4), 0.1), steps[:, 0])
    assert (steps[0] @ normalize(page)[0]).diff().min() > 0.09


def test_laplacian_draws_regions_of_one_concept_together_and_others_apart():
    distances = torch.tensor([[[0, 0, 3], [0, 0, 3], [3, 3, 0]]])
    regions = normalize(minimised(lambda each: losses.laplacian(each, distances, 0.5), unit(1, 3, 8))[0])
    torch.testing.assert_close(regions @ regions.T, torch.exp(-0.5 * distances[0]), atol=0.02, rtol=0)


def test_hyperbolic_makes_a_page_nearest_to_the_most_specific_concept():
    chain = 0.5 * unit(1, 4, 8)
    page = minimised(lambda each: losses.hyperbolic(each, chain, present(1, 4), 0.1), chain[:, 0] + 0.01)
    assert losses.ball_distance(losses.to_ball(page), losses.to_ball(chain[0])).diff().max() < -0.09


@pytest.mark.parametrize("loss", [losses.path, losses.hyperbolic])
def test_padding_counts_for_nothing(loss):
    page, steps = unit(5, 8), unit(5, 4, 8)
    padded = present(5, 4) & (torch.arange(4) >= 2)
    torch.testing.assert_close(loss(page, steps, padded, 0.2), loss(page, steps[:, 2:], present(5, 2), 0.2))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("value", [0.0, 1e-20, 1.0, 1e4])
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    "loss",
    [
        lambda x: losses.contrastive(x[:, 0], x[:, 1], present(len(x), len(x)), WHOLE, 0.01),
        lambda x: losses.contrastive(x[:, 0], -x[:, 1], ~present(len(x), len(x)), WHOLE, 0.01),
        lambda x: losses.concept(x[:, 0] * torch.arange(8), (torch.arange(8) == 0).expand(len(x), -1)),
        lambda x: losses.path(x[:, 0], x, present(len(x), 4), 0.1),
        lambda x: losses.laplacian(x, torch.zeros(len(x), 4, 4), 0.5),
        lambda x: losses.hyperbolic(x[:, 0], x, present(len(x), 4), 0.1),
        lambda x: losses.hyperbolic(x[:, 0], -x, present(len(x), 4), 0.1),
    ],
)
def test_losses_and_gradients_are_finite_at_the_edges(loss, batch, value, dtype):
    x = torch.full((batch, 4, 8), value, dtype=dtype, requires_grad=True)
    result = loss(x)
    result.sum().backward()
    assert result.dtype == torch.float32
    assert result.isfinite().all()
    assert x.grad.isfinite().all()


def test_transe_brings_a_head_plus_its_relation_to_the_tail():
    texts, triples = unit(20, 32), torch.tensor([[child, 0, child % 2] for child in range(2, 20)])
    transe = TransE(32, 8)
    transe.pretrain(texts, triples, 200)
    own = normalize(transe.project(texts))
    assert torch.cdist(own[2:] + transe.relations[0], own[:2]).argmin(1).tolist() == triples[:, 2].tolist()
    assert transe.loss(torch.zeros(20, 32), triples).isfinite()
    assert transe(texts, triples[:0]).isfinite().all()
