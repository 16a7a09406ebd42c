import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from slatewise.models.embedding import metrics


def test_figures_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(metrics, "QUERIES_AT_ONCE", 7)
    random = np.random.default_rng(0)
    pages = random.normal(size=(30, 8))
    texts, topics = pages + random.normal(size=(30, 8)), np.array([*random.choice(list("abc"), 29), "alone"])
    found = metrics.figures(pages, texts, ["a"] * 30, list(topics))
    across = [average_precision_score(topics == topics[n], pages @ texts[n]) for n in range(30)]
    within = [
        average_precision_score(np.delete(topics == topics[n], n), np.delete(pages @ pages[n], n)) for n in range(29)
    ]
    assert found["map_text_to_page"] == pytest.approx(np.mean(across))
    assert found["map_page_to_page"] == pytest.approx(np.mean(within))
    assert found["r1_page_to_text"] == np.mean((pages @ texts.T).argmax(1) == np.arange(30))
    assert found["r1_text_to_page"] == np.mean((pages @ texts.T).argmax(0) == np.arange(30))
    assert found["topic_top1"] == np.mean(topics == "a")
