"""Sets of codes behave as frozensets do, on both sides of the length at which they turn into bits."""

from hypothesis import given
from hypothesis import strategies as st

from whytree.engine.model.codes import all_but, as_flags, codes_of, flagged, overlapping

N = 260
SETS = st.builds(
    lambda draw, size: frozenset(draw.sample(range(N), size)),
    st.randoms(use_true_random=True),
    st.sampled_from([0, 1, 60, 100, 101, 160, N]),
)


@given(SETS, SETS)
def test_each_operation_gives_the_one_form_of_the_right_set(one, other):
    ours, theirs = codes_of(one), codes_of(other)
    results = [
        (ours & theirs, one & other),
        (all_but(ours, N), frozenset(range(N)) - one),
        (flagged(as_flags(ours, N)), one),
    ]
    for found, expected in results:
        assert (sorted(found), len(found)) == (sorted(expected), len(expected))
        assert {found} == {codes_of(expected)}
    assert (ours == theirs) == (one == other)
    assert overlapping(ours)(theirs) == bool(one & other)
    assert [float(code) in ours for code in range(N)] == [code in one for code in range(N)]
