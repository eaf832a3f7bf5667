from collections import Counter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from colonview.analysis.splits import holdout, same_people


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8))
def test_patients_keep_their_side_as_the_project_grows(arrivals):
    people, sides = [], {}
    for count in arrivals:
        people = [[f"p{len(people) + n}"] for n in range(count)] + people
        now = holdout(people, sides)
        assert now.items() >= sides.items()
        assert "training" in now.values()
        assert ("test" in now.values()) == (len(people) > 1)
        sides = now


def test_about_five_in_seven_train():
    sides = holdout([[f"p{n}"] for n in range(70)], {})
    assert Counter(sides.values()) == {"training": 50, "validation": 10, "test": 10}


def test_one_video_under_two_patients_is_never_on_two_sides():
    pairs = [("a", "x"), ("b", "y"), ("c", "x"), ("b", "z")]
    people = same_people(
        [SimpleNamespace(patient=patient, digest=digest) for patient, digest in pairs]
    )
    assert holdout(people, {}) == {"a": "training", "c": "training", "b": "test"}
