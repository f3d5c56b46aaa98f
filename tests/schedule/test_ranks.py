"""The k best, held against enumeration."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, InputError, SettingsError, write_corpus
from amortize_cli.methods.simplex.method import Simplex
from amortize_cli.methods.table import METHODS
from amortize_cli.problem.structure import Problem
from amortize_cli.problem.work import Lists
from amortize_cli.schedule.ranked_batch import RankedBatch
from amortize_cli.structures import Clusters, Tags, Tree
from tests import classes, truth, word_truth
from tests.corpora import highs_answer, solutions
from tests.enumeration import EXACT, SEEDS, name
from tests.workbench import AMPLE, class_of, noted, work_of

ROLES = ["O", "B-A0", "I-A0", "B-R-A0", "B-C-A0"]
STREAMS = list(truth.STREAMS.values())
BAG = LinearConstraint([[3, 4, 5, 6]], ub=9)
STRUCTURES = {
    "srl": (Tags(ROLES, "srl"), lambda n: word_truth.taggings(n, ROLES, "srl")),
    "bio": (Tags(ROLES[:3]), lambda n: word_truth.taggings(n, ROLES[:3], "bio")),
    "tree": (Tree(), lambda n: word_truth.trees(n, False)),
    "forest": (Tree(many_roots=True), lambda n: word_truth.trees(n, True)),
}


def hold_ranks(amortizer, rng, given, objectives, feasible, most, **more):
    for objective in objectives:
        k, distance = int(rng.integers(1, most)), int(rng.choice([1, 1, 2, 3, 5]))
        locks = truth.random_locks(rng, feasible, len(objective)) & (rng.random() < 0.3)
        sense, sign = [("max", 1), ("min", -1)][rng.integers(2)]
        asked = {"sense": sense, "required": locks, **more}
        found = amortizer.best(sign * objective, given, k, distance, **asked)
        with noted(f"{objective.tolist()}, {k}, {distance}, {locks}: {list(found)}"):
            own = truth.with_locks(feasible, locks)
            truth.check_ranks(found, sign * objective, own, k, distance, sense)


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_the_best_of_any_class(options):
    amortizer, is_auto = Amortizer(**options), options["scheme"] == "auto"
    for seed in SEEDS if is_auto else SEEDS[::3]:
        rng = np.random.default_rng(seed)
        given = truth.any_constraints(rng, seed // 2)
        feasible, objectives = (
            truth.feasible_set(given),
            STREAMS[seed % 4](rng, given.A.shape[1], 6),
        )
        hold_ranks(amortizer, rng, given, objectives, feasible, 40 if is_auto else 6)
        for objective, answer in zip(
            objectives, amortizer.solve_many(objectives, given), strict=True
        ):
            truth.check(answer, objective, feasible)


@pytest.mark.parametrize("method", ["path", "compiled", "simplex"])
def test_every_list_has_a_true_gap(method):
    listed = 0
    for seed in range(3 * len(SEEDS)):
        rng = np.random.default_rng(seed)
        given = truth.any_constraints(rng, seed)
        problem, feasible = Problem(class_of(given)), truth.feasible_set(given)
        if not METHODS[method].likely_cost(problem):
            continue
        plan, scratch = METHODS[method].prepare(problem, AMPLE).plan, {}
        work = work_of(STREAMS[seed % 4](rng, problem.variables, 6))
        for program, objective in enumerate(work.sharpened):
            budget, places = rng.choice([AMPLE, AMPLE, 3000]), int(rng.integers(1, 20))
            (chosen,), (count,), (gap,), _ = plan.list_best(
                work, np.array([program]), places, budget, scratch
            )
            own, values = (
                set(map(tuple, chosen[:count].tolist())),
                truth.exact_values(objective, feasible),
            )
            others = [value for y, value in values.items() if y not in own]
            if others and gap < np.inf:
                assert max(others) - min(values[y] for y in own) <= gap
                listed += len(own) == places
    assert listed > 5


@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize("options", EXACT[:2], ids=name)
def test_the_best_of_a_structure(kind, options):
    (structure, feasible_of), amortizer = STRUCTURES[kind], Amortizer(**options)
    sets = {length: feasible_of(length) for length in range(1, 5)}
    for seed in SEEDS[:: 2 if options["scheme"] == "auto" else 9]:
        rng, length = np.random.default_rng(seed), 1 + seed % 7 % 4
        objectives = STREAMS[seed // 2 % 4](rng, structure.variables(length), 4)
        if isinstance(structure, Tree):
            objectives[:, 1 :: length + 2] = 0
        hold_ranks(
            amortizer,
            rng,
            structure,
            objectives,
            sets[length],
            30 if options["scheme"] == "auto" else 5,
        )
        weights = rng.integers(0, 3, objectives.shape[1])
        within = [y for y in sets[length] if weights @ y <= length]
        both = [structure, LinearConstraint(weights, ub=length)]
        hold_ranks(amortizer, rng, both, objectives[:2], within, 6)


@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize("distance", [1, 4])
def test_decode_gives_each_item_its_ranks(kind, distance):
    (structure, feasible_of), rng, amortizer = (
        STRUCTURES[kind],
        np.random.default_rng(0),
        Amortizer(),
    )
    items = [rng.normal(size=structure.shape(length)) for length in (4, 1, 0, 3, 2, 4)]
    batch, lengths = word_truth.padded(items)
    found = amortizer.decode(batch, structure, lengths, k=7, min_distance=distance)
    assert found.labels.shape == (6, 7, 4) and found.values.shape == found.statuses.shape == (6, 7)
    for item, labels, values, statuses in zip(
        items, found.labels, found.values, found.statuses, strict=True
    ):
        left, words = feasible_of(len(item)), len(item)
        for own, value, status in zip(labels, values, statuses, strict=True):
            assert status == ("optimal" if left else "infeasible")
            assert (own[words if left else 0 :] == -1).all()
            if left:
                y = word_truth.one_hot(own[:words], item.shape[1])
                assert y in left and value == pytest.approx(max(item.ravel() @ z for z in left))
                assert value == pytest.approx(item.ravel() @ y)
                left = [z for z in left if truth.distance(y, z) >= distance]
    assert not amortizer.counts["solver_calls"]


@pytest.mark.parametrize("kind", ["srl", "tree"])
def test_a_structures_own_lists_agree_with_those_of_its_rows(kind):
    structure, rng = STRUCTURES[kind][0], np.random.default_rng(1)
    scores = rng.normal(size=(12, *structure.shape(9)))
    by_search = Amortizer().decode(scores, structure, k=25)
    never = LinearConstraint(np.ones(scores[0].size), ub=8)
    assert set(by_search.sources.ravel()) <= {"viterbi", "edmonds"}
    assert not len(Amortizer().best(scores[0], [structure, never], 3))
    for own, values in zip(scores[:3], by_search.values, strict=False):
        assert Amortizer("baseline").best(own, structure, 25).values == pytest.approx(values)


@pytest.mark.parametrize("options", EXACT[:3], ids=name)
def test_the_best_under_lazy_rows(options):
    rng, amortizer = np.random.default_rng(2), Amortizer(**options)
    given, pairs = LinearConstraint(np.ones(7), ub=4), [(0, 1), (1, 2), (2, 5), (3, 4), (0, 6)]

    def no_pair(x):
        return [LinearConstraint(np.isin(range(7), own), ub=1) for own in pairs if x[[*own]].all()]

    feasible = [y for y in truth.feasible_set(given) if not no_pair(np.array(y))]
    hold_ranks(amortizer, rng, given, rng.normal(1, 1, (8, 7)), feasible, 12, lazy=no_pair)


def test_the_best_clusterings_are_the_partitions():
    scores = np.triu(np.random.default_rng(3).normal(size=(4, 4)), 1)
    found = Amortizer().decode(scores[None], Clusters(), k=20)
    assert (
        (found.statuses[0] == "optimal").sum()
        == len({tuple(own) for own in found.labels[0]}) - 1
        == 15
    )


@pytest.mark.parametrize(
    "make",
    [classes.packing, classes.assignment, classes.labels_with_conflicts, classes.independent_parts],
)
@pytest.mark.parametrize("distance", [1, 5, 12])
def test_larger_classes_agree_with_highs_under_cuts(make, distance):
    rng, amortizer = np.random.default_rng(4), Amortizer()
    given = make(rng)
    objective = rng.normal(1, 1, given.A.shape[1])
    for answer in amortizer.best(objective, given, 8, distance):
        assert answer.value == pytest.approx(objective @ highs_answer(objective, given))
        cut = (
            sparse.vstack([sparse.csr_array(given.A), 2 * answer.x[None] - 1]),
            np.append(given.lb, -np.inf),
            np.append(given.ub, answer.x.sum() - distance),
        )
        given = LinearConstraint(*cut)
    assert distance > 1 or (amortizer.counts["classes"], amortizer.counts["solver_calls"]) == (1, 0)


def test_all_answers_come_once_among_ties():
    found = Amortizer().best(np.zeros(10), LinearConstraint(np.ones(10), 3, 3), 500)
    assert sorted(tuple(own.active) for own in found) == list(itertools.combinations(range(10), 3))


def test_best_takes_bounds():
    assert Amortizer().best([4, 5, 7, 6], BAG, 9, upper=5).values.tolist() == [7, 5, 4, 0]


def test_margin_finds_its_second_best_without_the_solver():
    rng, amortizer = np.random.default_rng(5), Amortizer("margin")
    answers = amortizer.solve_many(rng.normal(1, 0.05, (60, 4)) * [4, 5, 7, 6], BAG)
    assert amortizer.counts["solver_calls"] == (answers.sources == "solver").sum()
    assert "margin" in answers.sources


@pytest.mark.parametrize(
    ("options", "asked", "message"),
    [
        ({}, {"k": 0}, "k is 0"),
        ({}, {"k": 2.5}, "k is 2.5"),
        ({}, {"k": 10**9}, "from 1 to 10,000"),
        ({}, {"k": 2, "min_distance": 0}, "min_distance is 0"),
        ({"scheme": "top-k"}, {"k": 2}, "this scheme is not"),
        ({"scheme": "thm1", "eps": 0.1}, {"k": 2}, "this scheme is not"),
    ],
)
def test_bad_settings_are_refused(options, asked, message):
    with pytest.raises(SettingsError, match=message):
        Amortizer(**options).best([4, 5, 7, 6], BAG, **asked)


def test_bad_programs_are_refused():
    with pytest.raises(InputError, match="entry 1 is NaN"):
        Amortizer().best([4, np.nan, 7, 6], BAG, 2)
    with pytest.raises(InputError, match="ask for 2,684 at most"):
        Amortizer().best(np.ones(100_000), LinearConstraint(np.ones(100_000), ub=1), 5000)
    with pytest.raises(SettingsError, match="pass k too"):
        Amortizer().decode(np.ones((1, 2, 3)), Tree(), min_distance=2)


def test_a_distance_beyond_all_variables_leaves_the_best():
    assert Amortizer().best([4, 5, 7, 6], BAG, 3, 10**30).values.tolist() == [12]


def test_a_class_whose_lists_fail_is_soon_spared_them(monkeypatch):
    asked = []

    def hopeless(self, work, programs, places, budget, scratch):
        asked.append(budget)
        return Lists.blank(1, places, 4)._replace(effort=budget)

    monkeypatch.setattr(Simplex, "list_best", hopeless)
    amortizer = Amortizer()
    for _ in range(15):
        assert amortizer.best([4, 5, 7, 6], BAG, 2).values.tolist() == [12, 11]
    assert 1 <= len(asked) <= 3


def test_a_run_cuts_its_batches_to_fit_their_answers(amortize, monkeypatch):
    objectives = np.random.default_rng(6).random((30, 4))
    write_corpus("c.parquet", objectives, BAG, ids=[f"p{number}" for number in range(30)])
    amortize("run", "c.parquet", "--best=5", "--out=whole")
    monkeypatch.setattr("amortize_cli.formats.corpus.files.RANKED_VARIABLES", 700)
    sizes, real = [], RankedBatch.solve
    monkeypatch.setattr(
        RankedBatch,
        "solve",
        lambda self, engine: (sizes.append(len(self._order)), real(self, engine)),
    )
    amortize("run", "c.parquet", "--best=5", "--out=cut")
    assert sizes == [7, 7, 7, 7, 2] and solutions("cut") == solutions("whole")
