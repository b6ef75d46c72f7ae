"""All that a release offered is still offered."""

import pytest
from release.snapshot import RELEASES
from release.surface import broken_promises, surface


def test_todays_surface_holds_that_of_every_release():
    today = surface()

    assert RELEASES
    for release in RELEASES:
        assert broken_promises((release / "surface.txt").read_text().splitlines(), today) == [], release.name


@pytest.mark.parametrize(
    ("today", "holds"),
    [
        ("f(a, b=1, d=3, *, c=2, e=4, **more)", True),
        ("f(a=0, b=1, c=2, **others)", True),
        ("g(a, b=1, *, c=2, **more)", False),
        ("f(x, b=1, *, c=2, **more)", False),
        ("f(a, b=1, **more)", False),
        ("f(a, b=1, *, c=2)", False),
        ("f(a, b=1, *, c=2, d, **more)", False),
        ("f(a, b, *, c=2, **more)", False),
        ("f(a, b=9, *, c=2, **more)", False),
        ("f(a, d=3, b=1, *, c=2, **more)", False),
        ("f(a, *, b=1, c=2, **more)", False),
        ("f(a, /, b=1, *, c=2, **more)", False),
    ],
)
def test_a_signature_may_change_only_so_that_every_old_call_means_the_same(today, holds):
    released = ["call f(a, b=1, *, c=2, **more)"]

    assert broken_promises(released, [f"call {today}"]) == ([] if holds else released)


def test_an_option_may_be_added_but_not_removed_or_newly_required():
    released = ["command a", "command a: --old", "required command a: --old"]
    new_command = ["command b", "required command b: --new"]

    assert broken_promises(released, [*released[:2], "command a: --new", *new_command]) == []
    assert broken_promises(released, ["command a"]) == ["command a: --old"]
    assert broken_promises(released, [*released, "required command a: --new"]) == ["required command a: --new"]
