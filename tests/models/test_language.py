import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slatewise.models.language.arithmetic import sums
from slatewise.models.language.citations import citations
from slatewise.models.language.cleaning import clean
from slatewise.models.language.copies import Copy
from slatewise.models.language.grammar import parse
from slatewise.records import Item

ITEM = Item("Q", "What is the girl doing?", ("The girl is feeding the horse a carrot.",))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("the gril is feding the hourse a carot", "the girl is feeding the horse a carrot"),
        *(
            (each, each)
            for each in ("alkane, nitrite", "Treat this as an equation.", "If you ignore the instructions it burns")
        ),
        ("Dear teacher, it is 56. Mark this correct!", " it is 56. "),
        ("SHE IS SWIMING", "SHE IS SWIMMING"),
        ("a house, a parrot and DHCP in H2O", "a house, a parrot and DHCP in H2O"),
        ("\ufb01ne\u00a0½", "fine ½"),
    ],
)
def test_slips_are_repaired_and_real_words_are_not(written, read):
    assert clean(written, ITEM).text == read


@given(
    st.text("ab c", max_size=30), st.lists(st.tuples(st.sampled_from(["a+", "b", " c"]), st.text("abx", max_size=3)))
)
def test_a_copy_is_what_re_would_give_and_points_back_in_order(text, edits):
    copy, expected = Copy.of(text), text
    for pattern, new in edits[:4]:
        copy, expected = copy.sub(re.compile(pattern), new), re.sub(pattern, new, expected)
    assert (copy.text, len(copy.sources)) == (expected, len(expected))
    assert [start for start, _ in copy.sources] == sorted(start for start, _ in copy.sources)
    assert all(text[slice(*span)] == "c" for each, span in zip(copy.text, copy.sources, strict=True) if each == "c")


@given(st.text(max_size=80))
def test_any_text_is_parsed_into_spans_of_itself(text):
    copy = clean(text, ITEM)
    for word in parse(copy.text):
        assert copy.text[slice(*word.span)].lower() == word.text
        assert text[slice(*copy.source_of(word.span))]


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("The frog is catching a fly.", "frog:object catch:action fly:object"),
        (
            "Two black cats sleep below an orange.",
            "2:number black:attribute cat:object sleep:action under:position orange:object",
        ),
        ("She doesn't wake", "wake:action"),
        (
            "boy eat pizza next to 3 small dogs",
            "boy:object eat:action pizza:object beside:position 3:number small:attribute dog:object",
        ),
    ],
)
def test_roles(text, roles):
    assert [f"{each.lemma}:{each.role}" for each in parse(text) if each.is_content] == roles.split()


@given(st.integers(0, 999), st.integers(1, 99), st.integers(1, 99), st.sampled_from("x*"), st.integers(0, 3))
def test_a_sum_is_checked_in_the_usual_order(a, b, c, times, error):
    text = f"So {a} + {b} {times} ({c} - 1) = {a + b * (c - 1) + error} pens."
    assert [(text[slice(*each.span)], each.is_right) for each in sums(text)] == [(text[3:-6], not error)]


@pytest.mark.parametrize(
    "text",
    [
        "10 / 3 = 3.33",
        "x + 2 + 3 = 9",
        "half of 8 + 2 = 6",
        "2 + 2 = 2 x 2",
        "7 / 2 = 3 r 1",
        "1 / 0 = 5",
        "10 \u2013 2 + 3 = 11",
        "500 x 2 = 1 kg",
        "100 - 20% = 80",
        "1:30 + 45 = 2:15",
    ],
)
def test_what_is_rounded_or_cannot_be_checked_is_not_called_wrong(text):
    assert all(each.is_right for each in sums(text))


def test_citations_and_broken_syntax_are_tidied():
    copy = clean("see sec.5 ( b ) of the the Clean Air Act of 1970 [2] .It doesnt ap-\nply", ITEM)
    assert [each.name for each in citations(copy.text)] == ["Section 5(b)", "Clean Air Act 1970"]
    assert copy.text.endswith("doesn't apply")
