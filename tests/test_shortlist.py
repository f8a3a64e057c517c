import numpy as np
import pytest
import references

from steerdex.query.kernels import library
from steerdex.query.refinement import agreement, pairwise_log_gaps
from steerdex.query.shortlist import highest


@pytest.mark.kernel("log_gaps", "diffuse")
@pytest.mark.parametrize(
    ("examples", "candidates"), [(1, 1), (1, 6), (1, 31), (2, 31), (1, 200), (3, 150)]
)
def test_agreement_is_that_of_the_plain_graph(examples, candidates):
    # In a far larger graph, some two links would tie in float32, and could swap.
    random, count = np.random.default_rng(candidates), examples + candidates
    kinds = random.normal(size=(9, 128))[random.integers(0, 9, count)]
    spreads = random.uniform(0.3, 1.5, (count, 1))  # the tightest become hubs
    vectors = references.unit_rows(kinds + spreads * random.normal(size=(count, 128)))
    expected = references.agreement(vectors[:examples], vectors[examples:])
    found = agreement(pairwise_log_gaps(vectors.astype(np.float32), 0.01), examples)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.kernel("scan")
@pytest.mark.parametrize("length", [64, 128])
@pytest.mark.parametrize("variants", [1, 5])
def test_a_scan_gives_each_rows_largest_dot_product(length, variants):
    random = np.random.default_rng(0)
    rows, probes = (random.integers(-128, 128, (n, length), np.int8) for n in (77, variants))
    # Segments of 40, 0, 5 and 32 rows. The third has no such column.
    starts, scores = np.array([0, 40, 40, 45, 77]), np.full(len(rows), np.nan, np.float32)
    addresses = (rows.ctypes.data + starts[:-1] * length) * [1, 1, 0, 1]
    for first, stop in ((0, 19), (19, 43), (43, 76)):
        library.scan(addresses, starts, first, stop, length, probes, variants, scores)
    expected = (rows.astype(float) @ probes.T).max(axis=1)
    expected[40:45], expected[76] = -np.inf, np.nan
    np.testing.assert_array_equal(scores, expected)


@pytest.mark.kernel("rows_above")
@pytest.mark.parametrize("size", [0, 7, 100, 30_001])
@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_the_highest_are_those_that_sorting_finds_with_their_ties(size, count, order):
    scores = np.random.default_rng(size).integers(-size // 4, size // 4 + 1, size).astype("f4")
    scores[::3] = -np.inf
    scores = order(scores)
    last = min(np.sort(scores)[-count:], default=0)
    expected = np.flatnonzero((scores >= last) & np.isfinite(scores))
    np.testing.assert_array_equal(highest(scores, count), expected)
