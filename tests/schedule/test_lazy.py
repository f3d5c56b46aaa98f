"""`lazy=`: rows that a callback gives only once an answer breaks them."""

import runpy

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, Outcome
from amortize_cli.base import clock
from amortize_cli.cache import lazy_rows, maintenance
from benchmarks.tours import circuit_length
from examples.tours import Tours
from tests import truth
from tests.corpora import ROOT
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, name
from tests.workbench import noted

PICK_TWO = LinearConstraint(np.ones(4), ub=2)


class Hidden:
    """Gives the first of some rows that is broken."""

    def __init__(self, rows, stated):
        self.rows, self.stated, self.calls = rows, set(truth.feasible_set(stated)), 0
        self.each = [set(truth.feasible_set(self.row(at))) for at in range(len(rows.A))]

    def row(self, at):
        return LinearConstraint(self.rows.A[at], self.rows.lb[at], self.rows.ub[at])

    def __call__(self, x):
        self.calls += 1
        assert tuple(x) in self.stated and x.dtype == np.int64
        return next((self.row(at) for at, own in enumerate(self.each) if tuple(x) not in own), None)


def hold(amortizer, seeds, stream=truth.random_objectives, exact=True):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        given = truth.any_constraints(rng, seed)
        is_lazy = rng.random(len(given.A)) < 0.6
        stated, rows = (
            LinearConstraint(given.A[own], given.lb[own], given.ub[own])
            for own in (~is_lazy, is_lazy)
        )
        callback, feasible = Hidden(rows, stated), truth.feasible_set(given)
        objectives = stream(rng, given.A.shape[1], 16)
        found = [*amortizer.solve_many(objectives[:12], stated, lazy=callback)]
        found += [amortizer.solve(own, stated, lazy=callback) for own in objectives[12:]]
        with noted(f"seed {seed}"):
            for objective, solution in zip(objectives, found, strict=True):
                truth.check(solution, objective, feasible, exact=exact)
            truth.check(
                amortizer.solve(objectives[0], stated), objectives[0], callback.stated, exact=exact
            )


@pytest.mark.parametrize("stream", truth.STREAMS)
def test_auto_is_exact(stream):
    hold(Amortizer(), SEEDS, truth.STREAMS[stream])


@pytest.mark.parametrize("options", [*EXACT[1:], *APPROXIMATE], ids=name)
def test_every_scheme_keeps_its_promise(options):
    hold(Amortizer(**options), SEEDS[:8], exact=options in EXACT)


def tour_lengths(cities, count):
    tours = Tours(cities)
    return tours, tours.lengths(np.random.default_rng(0).random((count, cities, 2)))


def test_tours_of_twenty_cities_equal_those_of_cp_sats_circuit():
    tours, lengths = tour_lengths(20, 100)
    found = Amortizer().solve_many(lengths, tours.two_roads_each, "min", lazy=tours.no_short_cycle)
    assert set(found.statuses) == {"optimal"} and set(found.sources) == {"simplex"}
    assert all(tours.no_short_cycle(x) is None for x in found.x)
    assert found.values[::10] == pytest.approx([circuit_length(20, own) for own in lengths[::10]])


@pytest.mark.parametrize("options", [{"jobs": 2}, {"memory": 1}, {"scheme": "thm1"}], ids=name)
def test_neither_threads_nor_little_room_change_an_answer(options, monkeypatch):
    tours, lengths = tour_lengths(12, 60 if "scheme" in options else 400)
    asked = lengths, tours.two_roads_each, "min"
    expected = Amortizer().solve_many(*asked, lazy=tours.no_short_cycle).values
    monkeypatch.setattr(lazy_rows, "MAX_NONZEROS", 200)
    monkeypatch.setattr(lazy_rows, "MAX_ACCEPTED_BYTES", 500)
    found = Amortizer(**options).solve_many(*asked, lazy=tours.no_short_cycle)
    assert found.values == pytest.approx(expected, abs=1e-8)


def test_rows_are_kept_for_the_same_callback_alone():
    tours, lengths = tour_lengths(15, 1)
    lengths, amortizer = lengths * np.random.default_rng(0).uniform(1, 1.3, (300, 105)), Amortizer()

    def calls(objectives, callback):
        before = amortizer.counts["separations"]
        for own in objectives:
            amortizer.solve(own, tours.two_roads_each, "min", lazy=callback)
        return amortizer.counts["separations"] - before

    first = calls(lengths[:20], tours.no_short_cycle)
    calls(lengths[20:280], tours.no_short_cycle)
    assert calls(lengths[280:], tours.no_short_cycle) <= first / 3
    assert calls(lengths[:20], tours.no_short_cycle) == 0
    assert calls(lengths[:20], Tours(15).no_short_cycle) == first


def without(variable):
    return lambda x: LinearConstraint(np.arange(4) == variable, ub=0) if x[variable] else None


@pytest.mark.parametrize("scheme", ["auto", "thm1", "margin"])
def test_a_cache_on_disk_holds_nothing_of_a_callback(tmp_path, scheme):
    for variable, value in [(3, 5), (2, 6), (None, 7), (3, 5), (None, 7)]:
        with Amortizer(scheme, cache=tmp_path) as amortizer:
            lazy = None if variable is None else without(variable)
            assert amortizer.solve([1, 2, 3, 4], PICK_TWO, lazy=lazy).value == value
        if variable == 2:
            assert maintenance.describe(tmp_path)["proofs"] == 0


def test_a_new_callback_is_not_taken_for_one_that_has_gone():
    amortizer = Amortizer("thm1")
    values = [
        amortizer.solve([1, 2, 3, 4], PICK_TWO, lazy=without(at % 4)).value for at in range(300)
    ]
    assert values == [7, 7, 6, 5] * 75


def test_an_answer_cut_short_by_the_time_limit_is_not_kept_if_rejected(monkeypatch):
    class Hasty:
        def __init__(self, constraints):
            pass

        def solve(self, request):
            late = clock.now() + request.time_limit + 1
            monkeypatch.setattr(clock, "now", lambda: late)
            return Outcome("feasible", np.array([0, 0, 1, 1]), 0.5)

    found = Amortizer("baseline", solver=Hasty, time_limit=1).solve(
        [1, 2, 3, 4], PICK_TWO, lazy=without(3)
    )
    assert found.status == "feasible" and not found.x[3] and found.bound >= 5


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        (lambda x: PICK_TWO, "rows that x meets"),
        (lambda x: LinearConstraint(np.ones(3), ub=0), "3 columns for 4 variables"),
        (lambda x: False, "lazy: give a scipy"),
        (lambda x: LinearConstraint([np.nan] * 4, ub=0), "lazy: holds NaN"),
        (PICK_TWO, "give a function"),
    ],
)
def test_a_bad_callback_gets_one_line(callback, message):
    with pytest.raises(InputError, match=message):
        Amortizer().solve([1, 2, 3, 4], PICK_TWO, lazy=callback)


def test_a_callback_that_raises_leaves_the_amortizer_usable():
    failures, amortizer = [KeyError("mine")], Amortizer()

    def callback(x):
        if failures and not x[3]:
            raise failures.pop()
        return without(3)(x)

    with pytest.raises(KeyError, match="mine"):
        amortizer.solve([1, 2, 3, 4], PICK_TWO, lazy=callback)
    assert amortizer.solve([1, 2, 3, 4], PICK_TWO, lazy=callback).value == 5


def test_the_example_proves_every_tour(capsys):
    runpy.run_path(str(ROOT / "examples/tours.py"), run_name="__main__")
    assert capsys.readouterr().out.startswith("500 shortest tours")


@pytest.mark.parametrize("scheme", ["auto", "thm1", "margin"])
def test_a_callback_with_a_tolerance_loses_nothing_that_meets_its_row(scheme):
    for seed in SEEDS[:20]:
        rng, amortizer = np.random.default_rng(seed), Amortizer(scheme)
        row = LinearConstraint(rng.integers(1, 9, 6), ub=12)
        stated, strict = LinearConstraint(np.ones(6), 2, 4), truth.feasible_set(row)

        def lenient(x, row=row):
            return row if row.A[0] @ x > 14 else None

        for objective in rng.normal(1, 1, (12, 6)):
            best = max((objective @ y for y in strict if 2 <= sum(y) <= 4), default=-np.inf)
            found = amortizer.solve(objective, stated, lazy=lenient)
            assert best == -np.inf or found.value >= best - 1e-9


def test_a_callback_may_solve_with_an_amortizer_of_its_own():
    (tours, lengths), inner, running = tour_lengths(14, 300), Amortizer("baseline"), []

    def callback(x):
        running.append(x)
        assert inner.solve([1, 2, 3, 4], PICK_TWO).value == 7 and len(running) == 1
        rows = tours.no_short_cycle(running.pop())
        return rows and inner.prepare(rows)

    found = Amortizer(jobs=2).solve_many(lengths, tours.two_roads_each, "min", lazy=callback)
    assert all(tours.no_short_cycle(x) is None for x in found.x)
