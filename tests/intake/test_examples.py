import pytest

from slatewise import InputError
from slatewise.workflows.training.train import Training
from tests.support.files import example_rows, write_examples


@pytest.fixture
def plan(settings, tmp_path):
    return lambda rows: Training("embedding", write_examples(tmp_path / "data", rows), settings, "tiny").plan


def test_every_bad_row_is_named_before_any_work(plan, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/broken.png").write_text("not a picture")
    bad = [
        ["absent.png", "a", "", "red", ""],
        ["broken.png", "a", "", "red", ""],
        ["1.png", "a", "", "red;purple", ""],
        ["1.png", "", "", "red", ""],
        ["1.png", "a", "", "", ""],
        ["1.png", "a", "", "red", "later"],
    ]
    with pytest.raises(InputError) as raised:
        plan(example_rows(8) + bad)
    assert str(raised.value).splitlines()[1:] == [
        "examples.csv row 10: absent.png is not in the folder",
        "examples.csv row 11: broken.png is corrupt, or is not an image or a PDF",
        "examples.csv row 12: the graph has no concept 'purple'",
        "examples.csv row 13: text is empty",
        "examples.csv row 14: concepts is empty",
        "examples.csv row 15: split 'later' is not train, validation or test",
    ]


@pytest.mark.parametrize(("count", "message"), [(0, "has no rows"), (3, "validation split .* has 1 example")])
def test_too_little_data(plan, count, message):
    with pytest.raises(InputError, match=message):
        plan(example_rows(count))


def test_order_case_and_concept_names_change_nothing(plan):
    header, *rows = example_rows()
    restyled = [[r[0].upper(), *r[1:3], r[3].replace("red", "RED THINGS"), r[4].title()] for r in reversed(rows)]
    assert plan([["Figures"], [each.title() for each in header], *restyled]) == plan(example_rows())


def test_with_no_split_column_some_rows_are_held_out(plan):
    counts = plan([row[:4] for row in example_rows()])["data"]["examples"]
    assert counts["train"] + counts["validation"] == 48
    assert 4 <= counts["validation"] <= 16
