"""Forbidding a penalty must never hide a better assignment."""

import itertools

import numpy as np
import pytest

from tests import truth
from tests.enumeration import SEEDS
from tests.workbench import work_of

EVERY = list(itertools.product((0, 1), repeat=6))


def ladders(rng, n, count):
    """Penalties that are each a few times the last, so that only some outweigh the rest."""
    sizes = rng.choice([1e3, 4e5, 3e8], (count, 1)) * rng.choice([1, 1.5, 2, 3, 2000], (count, n))
    return sizes.cumsum(axis=1) * rng.choice([-1, -1, -1, 1, 1e-9], (count, n))


@pytest.mark.parametrize(
    "stream", [truth.random_objectives, truth.outsized_objectives, truth.masked_objectives, ladders]
)
def test_any_assignment_without_a_forbidden_penalty_beats_any_with_one(stream):
    sharpened = 0
    for seed in SEEDS:
        objectives = stream(np.random.default_rng(seed), 6, 10)
        work = work_of(objectives)
        assert (work.objectives == objectives).all()
        for stated, sharp, facts in zip(objectives, work.sharpened, work.facts, strict=True):
            changed = stated != sharp
            assert facts["is_sharpened"] == changed.any() and (sharp[changed] == -np.inf).all()
            if changed.any():
                values, kept = (truth.exact_values(c, EVERY) for c in (stated, sharp))
                assert min(kept.values()) > max(values[y] for y in values.keys() - kept.keys())
                sharpened += 1
    assert sharpened > len(SEEDS) / 2


@pytest.mark.parametrize(
    ("objective", "forbidden"),
    [
        ([1, -2, -1e9], [2]),
        ([1, -1e7, -1e30], [1, 2]),
        ([1, -2, -1e5], []),
        ([3e9, 1, -2e9], []),
        ([3e9, -2e9, -1e30], [2]),
        ([0, truth.LOWEST, truth.LOWEST], [1, 2]),
    ],
)
def test_which_penalties_are_forbidden(objective, forbidden):
    assert np.flatnonzero(work_of([objective]).sharpened[0] == -np.inf).tolist() == forbidden
