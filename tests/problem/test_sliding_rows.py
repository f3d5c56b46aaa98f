"""A row that is read once for all bounds must agree with its reading under each."""

import itertools

import numpy as np
import pytest

from amortize_cli import Amortizer
from amortize_cli.problem.envelope import envelope_of
from amortize_cli.problem.limits import NO_LIMITS
from amortize_cli.problem.stated import Stated
from amortize_cli.proof.feasibility import holds
from tests.enumeration import SEEDS

VARIABLES = 6
EVERY = np.array(list(itertools.product((0, 1), repeat=VARIABLES)), np.uint8)


def as_people_store(rng, values):
    digits = rng.choice([2, 4, 5, 6, 7, 9, 12])
    return [
        values,
        values.astype(np.float32),
        values.astype(np.float32).astype(float),
        np.round(values, rng.integers(0, 7)),
        np.round(values, rng.integers(0, 4)).astype(np.float32),
        np.array([float(f"{value:.{digits}g}") for value in values]),
        np.array([float(str(np.float32(value))) for value in values]),
    ][rng.integers(7)]


def random_row(rng):
    whole = rng.integers(-9 * rng.integers(2), 30, VARIABLES)
    meant = [whole, whole / rng.choice([3, 7, 6, 10, 100, 16]), rng.uniform(-0.2, 1, VARIABLES)]
    return meant[rng.integers(3)] * 10.0 ** rng.choice([0, 0, 0, -3, 2, 5, -7, -12])


@pytest.mark.parametrize("seed", SEEDS)
def test_only_what_is_in_doubt_depends_on_the_reading(seed):
    rng, sure = np.random.default_rng(seed), 0
    for _ in range(10):
        data = as_people_store(rng, meant := random_row(rng))
        sums = np.where(
            rng.random(12) < 0.5, rng.choice(EVERY, 12) @ meant, rng.choice(EVERY, 12) @ data
        )
        bounds = as_people_store(rng, sums * (1 + rng.choice([0, 0, 1e-13, -1e-7, 2e-6], 12)))[
            :, None
        ]
        bounds[:2, 0] = 1, -1
        free = np.full_like(bounds, np.inf)
        sides = (-free, bounds) if rng.random() < 0.5 else (bounds, free)
        origin = Stated(
            VARIABLES, np.array([0, VARIABLES]), np.arange(VARIABLES), data, -free[0], free[0]
        )
        if (envelope := envelope_of(origin, *sides)) is None:
            continue
        rows, limits = envelope.rows, envelope.limits_for(*sides, NO_LIMITS)
        activity = EVERY[:, rows.indices].astype(np.int64) @ rows.data
        for program, (lower, upper) in enumerate(zip(*sides, strict=True)):
            own, ((_, low, high, doubt),) = (
                origin.within(lower, upper).as_class(),
                limits.own(program),
            )
            is_feasible, room = (
                np.array([holds(own, y) for y in EVERY]),
                np.minimum(activity - low, high - activity),
            )
            assert is_feasible[room >= doubt].all(), (data, lower, upper)
            assert not is_feasible[room < 0].any(), (data, lower, upper)
            sure += np.count_nonzero((room >= doubt) | (room < 0))
    assert sure > 500


def test_an_answer_in_doubt_is_left_to_its_own_class():
    thirds = np.full((1, 4), 1 / 3), None, [1.0]
    upper = np.array([2 / 3, 0.666667, 0.6666, 1 - 1 / 3, 0.5])
    answers = Amortizer().solve_many(np.ones((5, 4)), thirds, upper=upper)
    assert answers.values.tolist() == [2, 2, 1, 2, 1]


@pytest.mark.parametrize(
    ("weights", "upper", "value"),
    [
        ([1e-7 / 3, 1e-7 / 7], -1, None),
        (np.array([1, 2, 4]) * np.pi * 1e-13, 1e-12, 2),
        ([1.2347e-13, 2e-13], 1, 2),
    ],
)
def test_a_bound_far_beyond_tiny_weights_does_not_overflow(weights, upper, value):
    given = np.array([weights]), None, [0.0]
    assert Amortizer().solve(np.ones(len(weights)), given, upper=upper).value == value


def test_an_unchanged_row_is_read_alike_however_many_share_its_bounds():
    given = np.array([[1000000.125, 0, 0], [0, 1, 1]]), None, [1000000.0, 2]
    upper = np.float32([1000000, 1])
    few, many = (Amortizer().solve_many(np.ones((n, 3)), given, upper=upper) for n in (1, 200))
    assert few.values[0] == many.values[0]
