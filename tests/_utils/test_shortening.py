"""Long names are cut for plots, and stay distinct."""

import pytest

from fastpca._utils.shortening import MOST_CHARACTERS, shortened

QUESTION = "How satisfied are you with the way in which your manager handles"


@pytest.mark.parametrize(
    "template", ["{}. " + QUESTION, QUESTION + " {}", QUESTION + " {} during the working week?"]
)
def test_the_part_that_differs_is_kept_wherever_it_is(template):
    words = ["pay", "leave", "praise", "pay"]
    names = shortened([template.format(word) for word in words])
    assert all(word in name for word, name in zip(words, names, strict=True))
    assert max(map(len, names)) <= MOST_CHARACTERS


def test_short_names_and_those_that_would_merge_stay_whole():
    names = [f"Department of {x} and other matters, {y}" for x in "AB" for y in ("north", "south")]
    assert shortened([*names, "", "pH"]) == [*names, "", "pH"]
