"""The difference of two values, held against fractions."""

from fractions import Fraction

import numba
import numpy as np
import pytest

from amortize_cli.proof.rounding import lead
from tests import truth
from tests.enumeration import SEEDS


@numba.njit
def compiled_lead(objective, ahead, behind):
    return lead(objective, ahead, behind)


@pytest.mark.parametrize("stream", truth.STREAMS)
def test_the_lead_lies_between_its_limits_which_are_close(stream):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        for objective in truth.STREAMS[stream](rng, 12, 10):
            ahead, behind = (rng.integers(0, 2, (2, 12)) * (objective > -np.inf)).astype(np.uint8)
            terms = [*objective[ahead > behind], *-objective[ahead < behind]]
            exact, size = sum(map(Fraction, terms)), sum(abs(Fraction(term)) for term in terms)
            least, most = compiled_lead(objective, ahead, behind)
            assert least <= exact <= most
            if size < 1e300:
                assert most - least <= 1e-14 * abs(exact) + 1e-28 * size


def test_bonuses_that_cancel_or_are_shared_swallow_nothing():
    objective = np.array([1e30, 1e15, 1e-3, 1e15])
    ahead, behind = np.uint8([[1, 1, 1, 0], [1, 0, 0, 1]])
    assert compiled_lead(objective, ahead, behind) == pytest.approx((1e-3, 1e-3), rel=1e-12)
