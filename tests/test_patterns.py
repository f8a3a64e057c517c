import os
import unicodedata

import pytest

from steerdex import Index
from steerdex.collection.roots.patterns import check_patterns, matcher
from steerdex.store.errors import UsageError

FORMS = ["NFC", "NFD"]


@pytest.mark.parametrize("stored", FORMS)
@pytest.mark.parametrize("typed", FORMS)
@pytest.mark.parametrize(
    "pattern", ["Privé", "PRIVÉ", "priv?", "priv[éè]", "{privé,x}", "한글/Privé", "/Été/한글/Privé"]
)
def test_patterns_ignore_the_normal_form(pattern, typed, stored):
    def name(text):
        return os.fsencode(unicodedata.normalize(stored, text))

    matches = matcher((unicodedata.normalize(typed, pattern),), name("/Été"))
    assert matches(name("한글/Privé"))
    assert not matches(name("한글/Privées"))


def test_a_letter_does_not_match_its_accented_form():
    assert not matcher(("prive*",), b"/")(os.fsencode("prive\N{COMBINING ACUTE ACCENT}"))


@pytest.mark.parametrize(
    "pattern", ["{a,b}" * 30, "{,}" * 1300, "{a,b}" * 10**6, "[" * 10**5], ids=len
)
def test_a_pattern_that_is_too_large_is_refused_in_a_short_message(pattern):
    with pytest.raises(UsageError, match=r"^the pattern .{,150}$"):
        check_patterns(["*.png", pattern])


def test_long_lists_and_several_lists_are_spelled_out():
    names = ",".join(f"shot{number}" for number in range(300))
    matches = matcher((f"{{{names}}}.{{jpg,png,tif}}", "{a,b}" * 6), b"/")
    assert matches(b"shot299.tif") and matches(b"abbaab")
    assert not matches(b"shot300.tif")


@pytest.mark.parametrize("pattern", ["*a" * 100 + "b", "*/" * 100 + "b", "{" + "," * 4000], ids=len)
def test_a_pattern_that_invites_backtracking_is_answered(pattern):
    path = "a/" * 200 + "a" * 250
    assert not matcher((pattern,), b"/")(path.encode())


def test_add_refuses_a_pattern_before_it_makes_an_index(tmp_path):
    with pytest.raises(UsageError, match="too many choices"):
        Index(tmp_path / "index").add(tmp_path, include="{a,b}" * 30)
    assert not (tmp_path / "index").exists()
