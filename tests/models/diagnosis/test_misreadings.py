from collections import defaultdict

import numpy as np
import pytest

from slatewise.models.diagnosis.alignment import align
from slatewise.models.diagnosis.misreadings import differences
from slatewise.models.language.grammar import parse


def found(reference, answer):
    """With no word vectors, so that only roles and places count. A question mark is left to the entailment tower."""
    alignment = align(parse(reference), parse(answer), vectors := defaultdict(lambda: np.zeros(2)))
    return [
        (each.kind + "?" * bool(each.probe), answer[slice(*each.said)] if each.said else reference[slice(*each.wanted)])
        for each in differences(alignment, reference, frozenset(), vectors)
    ]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Two red balls are under the table.", []),
        ("2 red ball is below table", []),
        ("The table is above two red balls.", []),
        ("Under the table there are two red balls.", []),
        ("Three red balls are under the table.", [("wrong_number", "Three")]),
        ("A red ball is under the table.", [("wrong_number", "A")]),
        ("Two blue balls are under the table.", [("wrong_attribute", "blue")]),
        ("Two red balls are on top of the table.", [("wrong_position", "on top of")]),
        ("Two red balls are not under the table.", [("wrong_position", "not under")]),
        ("The table is under two red balls.", [("wrong_position", "table is under two red balls")]),
        ("Two red balls are under the chair.", [("wrong_object?", "chair")]),
        ("Two red balls.", [("omission", "under the table")]),
        ("Two big balls are under the table.", [("omission", "red")]),
    ],
)
def test_a_scene(answer, expected):
    assert found("Two red balls are under the table.", answer) == expected


@pytest.mark.parametrize(
    ("reference", "answer", "expected"),
    [
        ("The dog is chasing the cat.", "The cat is chased by the dog.", []),
        ("The dog is chasing the cat.", "The cat is chasing the dog.", [("wrong_action", "cat is chasing the dog")]),
        ("The dog is chasing the cat.", "The dog is licking the cat.", [("wrong_action?", "licking")]),
        ("The girl hugs the dog.", "The dog hugs the girl.", []),
        ("The man is selling the woman a car.", "The woman is buying a car.", [("omission", "man is selling")]),
        ("A boat sails on the sea.", "A boat sails in the sea.", [("wrong_position?", "in")]),
        (
            "A red ball and a blue box.",
            "A blue ball and a red box.",
            [("wrong_attribute", "blue"), ("wrong_attribute", "red")],
        ),
    ],
)
def test_who_does_what(reference, answer, expected):
    assert found(reference, answer) == expected
