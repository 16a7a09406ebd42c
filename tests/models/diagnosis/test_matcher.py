import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize, pad

from slatewise.models.diagnosis.config import LossConfig, MatcherConfig
from slatewise.models.diagnosis.matcher import Matcher
from slatewise.models.diagnosis.objective import Objective, triplet_losses
from slatewise.models.diagnosis.task import ranks_of
from slatewise.models.training.shard import Shard

CONFIG = MatcherConfig(width=8)


@pytest.fixture
def batch():
    torch.manual_seed(0)
    shapes = {"pooled": (4, 6), "regions": (4, 36, 5), "texts": (4, 6), "words": (4, 3, 5)}
    made = {name: normalize(torch.randn(shape), dim=-1) for name, shape in shapes.items()}
    made["words"][0, 1:] = 0
    numbers = made["words"].any(-1) * torch.randint(2, 9, (4, 3))
    return made | {"boxes": torch.rand(4, 36, 4), "numbers": numbers, "sources": torch.arange(4).repeat(2, 1).T}


@pytest.fixture
def trained():
    matcher = Matcher(CONFIG, 6, 5)
    for each in matcher.parameters():
        torch.nn.init.normal_(each, std=0.3)
    return matcher


def sides(matcher, batch):
    pictures = matcher.pictures(batch["pooled"], batch["regions"], batch["boxes"])
    return pictures, matcher.texts(batch["texts"], batch["words"])


def test_untrained_it_is_the_towers(batch):
    pictures, texts = sides(Matcher(CONFIG, 6, 5), batch)
    for ours, name in zip((*pictures[:2], *texts), ("pooled", "regions", "texts", "words"), strict=True):
        torch.testing.assert_close(ours, batch[name])
    torch.testing.assert_close(pictures.affinity.sum(-1), torch.ones(4, 36))


def test_the_local_score_is_that_of_the_equations_written_out(batch, trained):
    def attended(queries, keys):
        clipped = (queries @ keys.T).relu()
        weights = (CONFIG.focus * clipped / (clipped.norm(dim=0) + 1e-9)).softmax(dim=1)
        return cosine_similarity(queries, weights @ keys).mean()

    pictures, texts = sides(trained, batch)
    for text, length in ((0, 1), (2, 3)):
        regions, words = pictures.regions[1], texts.words[text, :length]
        expected = (attended(regions, words) + attended(words, regions)) / 2
        torch.testing.assert_close(trained.match(pictures, texts).local[1, text], expected, atol=1e-4, rtol=0)


def test_padding_and_neighbours_change_nothing(batch, trained):
    alone = {name: each[:1] for name, each in batch.items()} | {"words": pad(batch["words"][:1], (0, 0, 0, 7))}
    together = trained.match(*sides(trained, batch)).fused[0, 0]
    torch.testing.assert_close(trained.match(*sides(trained, alone)).fused[0, 0], together)


def test_the_hinge_takes_the_hardest_negative_and_never_another_caption_of_the_picture():
    scores = torch.tensor([[0.5, 0.9, 0.6], [0.1, 0.9, 0.0], [0.4, 0.0, 0.9]])
    others = ~torch.eye(3, dtype=torch.bool)
    assert triplet_losses(scores, others, 0.2, hardest=True)[0] == pytest.approx(0.6 + 0.1)
    assert triplet_losses(scores, others, 0.2, hardest=False)[0] == pytest.approx((0.6 + 0.3 + 0.1) / 2)
    others[0, 1] = others[1, 0] = False
    assert triplet_losses(scores, others, 0.2, hardest=True)[0] == pytest.approx(0.3 + 0.1)


def test_every_module_learns(batch, trained):
    objective = Objective(trained, LossConfig(vocabulary=10, margin=1))
    sum(objective(batch, Shard(4)).values()).backward()
    idle = [name for name, each in objective.named_parameters() if not each.grad.abs().max() > 0]
    assert idle == []


def test_a_tie_counts_against_a_rank_and_a_second_caption_does_not():
    scores = np.array([[1, 2, 0], [1, 2, 0], [3, 0, 3.0]])
    assert ranks_of(scores, np.array([[0, 0], [0, 1], [1, 2]])).tolist() == [[1, 1, 2], [2, 1, 1]]
