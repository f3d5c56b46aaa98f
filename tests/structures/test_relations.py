"""Clusters and Ordering against enumeration and HiGHS, with stated and with lazy triangles."""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy.optimize import LinearConstraint
from scipy.spatial.distance import squareform

from amortize_cli import Amortizer, InputError
from amortize_cli.structures import Clusters, Ordering
from amortize_cli.structures.names import structure_named
from tests.corpora import highs_optimum
from tests.relations import COMPOSITION, RELATIONS, TEMPORAL, partitions, permutations, relatings

SCHEMES = pytest.mark.parametrize("scheme", ["auto", "thm1"])


@pytest.fixture(params=["stated", "lazy"])
def triangles(request, monkeypatch):
    if request.param == "lazy":
        monkeypatch.setattr("amortize_cli.structures.pairs.MAX_STATED_NONZEROS", 0)
    return request.param


def links(labels):
    return np.array([a == b for a, b in itertools.combinations(labels, 2)], int)


def padded(scores, lengths):
    """Fill the diagonal and the padding with NaN."""
    scores = scores.copy()
    for item, length in zip(scores, lengths, strict=True):
        item[length:] = item[:, length:] = item[np.diag_indices(len(item))] = np.nan
    return scores


def by_hand(length, width, composition):
    """The usual rows, one for each entry of the table and each triangle."""
    pairs = list(itertools.combinations(range(length), 2))
    rows = []
    for i, j, k in itertools.combinations(range(length), 3):
        for (first, second), allowed in composition.items():
            rows.append(row := np.zeros((len(pairs), width)))
            row[pairs.index((i, j)), first] = row[pairs.index((j, k)), second] = 1
            row[pairs.index((i, k)), allowed] = -1
    one_each = LinearConstraint(np.kron(np.eye(len(pairs)), np.ones(width)), 1, 1)
    return [one_each, LinearConstraint(np.reshape(rows, (len(rows), -1)), ub=1)]


@cache
def cluster_rows(length):
    pair, rows = squareform(np.arange(length * (length - 1) // 2)), []
    for i, j, k in itertools.permutations(range(length), 3):
        if i < k:
            rows.append(row := np.zeros(pair.max() + 1))
            row[[pair[i, j], pair[j, k], pair[i, k]]] = 1, 1, -1
    return LinearConstraint(np.array(rows), ub=1)


@SCHEMES
def test_clusters_are_the_best_partition_numbered_by_first_member(scheme, triangles):
    rng, lengths = np.random.default_rng(0), np.arange(24) % 8
    scores, amortizer = rng.normal(size=(24, 7, 7)), Amortizer(scheme)
    scores[rng.random(scores.shape) < 0.05] = -np.inf
    decoded = amortizer.decode(padded(scores, lengths), Clusters(), lengths)
    assert set(decoded.statuses) == {"optimal"}
    assert (amortizer.counts["separations"] > 0) == (triangles == "lazy")
    for item, length in enumerate(lengths):
        pairs = (scores[item] + scores[item].T)[np.triu_indices(length, 1)]
        values = [pairs[links(labels) == 1].sum() for labels in partitions(length)]
        assert decoded.values[item] == pytest.approx(max(values))
        best = partitions(length)[np.argmax(values)]
        assert decoded.labels[item].tolist() == [*best, *[-1] * (7 - length)]


@SCHEMES
@pytest.mark.parametrize(
    ("structure", "candidates", "longest"),
    [(Ordering(), permutations, 6), (TEMPORAL, relatings, 4)],
    ids=["total", "temporal"],
)
def test_an_ordering_is_the_best_of_all(scheme, triangles, structure, candidates, longest):
    rng, lengths = np.random.default_rng(1), np.arange(21) % (longest + 1)
    scores = rng.normal(size=(21, *structure.shape(longest)))
    given = padded(scores, lengths)
    given[:, *np.tril_indices(longest)] = np.nan
    decoded = Amortizer(scheme).decode(given, structure, lengths)
    assert set(decoded.statuses) == {"optimal"}
    for item, length in enumerate(lengths):
        i, j = np.triu_indices(length, 1)
        values = scores[item, i, j, candidates(length)[:, i, j]].sum(1)
        assert decoded.values[item] == pytest.approx(values.max())
        best = candidates(length)[values.argmax()]
        expected = np.pad(best, (0, longest - length), constant_values=-1)
        assert decoded.labels[item].tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_the_rows_of_any_table_admit_exactly_its_triples(seed):
    rng = np.random.default_rng(seed)
    width, share = (
        rng.integers(2, 7),
        rng.choice([0, 0.2, 0.5, 0.8, 1], p=[0.1, 0.3, 0.3, 0.2, 0.1]),
    )
    is_allowed, names = rng.random((width,) * 3) < share, np.array([*"abcdef"[:width]])
    pairs = itertools.product(range(width), repeat=2)
    structure = Ordering(names, {(names[a], names[b]): names[is_allowed[a, b]] for a, b in pairs})
    assert structure_named(str(structure)) == structure
    ij, jk, ik = np.indices(is_allowed.shape).reshape(3, -1)
    only = np.where(np.eye(width), 0, -np.inf)
    found = Amortizer().solve_many(np.hstack([only[ij], only[ik], only[jk]]), structure)
    assert (found.statuses == "optimal").tolist() == is_allowed.ravel().tolist()
    assert structure.pattern.is_any_broken.tolist() == (~is_allowed).tolist()


@SCHEMES
def test_a_table_with_several_outcomes_agrees_with_highs(scheme, triangles):
    table = {(0, 0): [0], (1, 1): [1], (0, 2): [0, 2], (2, 0): [0, 2], (2, 1): [], (1, 2): [1, 2]}
    names = np.array(["before", "after", "overlaps"])
    structure = Ordering(names, {tuple(names[[*key]]): names[to] for key, to in table.items()})
    objectives = np.random.default_rng(2).normal(size=(4, 3 * 21))
    found = Amortizer(scheme).solve_many(objectives, structure, "min")
    optima = [-highs_optimum(-objective, by_hand(7, 3, table)) for objective in objectives]
    assert found.values == pytest.approx(optima)


@SCHEMES
def test_own_rows_hold_beside_the_triangles(scheme, triangles):
    def few_links(length):
        return LinearConstraint(np.ones((1, length * (length - 1) // 2)), ub=length - 3)

    rng, amortizer, lengths = np.random.default_rng(3), Amortizer(scheme), [9, 6, 9]
    scores = np.triu(rng.normal(0.5, size=(3, 9, 9)))
    decoded = amortizer.decode(scores, [Clusters(), few_links], lengths)
    for item, length in enumerate(lengths):
        pairs, rows = scores[item][np.triu_indices(length, 1)], few_links(length)
        optimum = highs_optimum(pairs, [cluster_rows(length), rows])
        assert links(decoded.labels[item, :length]) @ pairs == pytest.approx(optimum)
        assert amortizer.solve(pairs, [Clusters(), rows]).value == pytest.approx(optimum)


def test_long_items_get_their_triangles_lazily_and_recover_what_was_planted():
    rng, amortizer = np.random.default_rng(4), Amortizer()
    entities = rng.integers(0, 12, 120)
    is_same = entities[:, None] == entities
    scores = np.tril(np.where(is_same, 2.5, -2.5) + rng.normal(size=is_same.shape), -1)
    assert (np.tril(is_same, -1) != (scores > 0)).sum() > 20
    decoded = amortizer.decode(scores[None], Clusters())
    assert decoded.statuses[0] == "optimal" and amortizer.counts["separations"] > 1
    assert (links(decoded.labels[0]) == links(entities)).all()


def test_either_half_or_both_may_hold_the_scores_of_clusters():
    upper = np.triu(np.random.default_rng(5).normal(size=(6, 6)), 1)
    batch, amortizer = np.array([upper, upper.T, (upper + upper.T) / 2]), Amortizer()
    decoded = amortizer.decode(batch, Clusters())
    condensed = amortizer.solve(squareform(upper + upper.T), Clusters())
    assert condensed.value > 0 and decoded.values == pytest.approx([condensed.value] * 3)
    assert [links(labels).tolist() for labels in decoded.labels] == [condensed.x.tolist()] * 3
    assert amortizer.solve_many(batch, Clusters()).x.tolist() == [condensed.x.tolist()] * 3
    assert amortizer.solve(upper.T, Clusters()).x.tolist() == condensed.x.tolist()


@pytest.mark.parametrize("filler", [-np.inf, -1e4, -1e9, np.finfo(np.float32).min, np.nan])
@pytest.mark.parametrize("is_unused", [np.tri(4, dtype=bool), ~np.tri(4, k=-1, dtype=bool)])
def test_a_masked_half_does_not_silence_the_other(filler, is_unused):
    with pytest.raises(InputError, match=r"unused half"):
        Amortizer().decode(np.where(is_unused, filler, 1.5)[None], Clusters())


def test_one_entry_may_forbid_a_pair():
    scores = np.array([[[0, -np.inf, 2], [0, 0, 1], [0, 0, 0]]])
    assert Amortizer().decode(scores, Clusters()).labels.tolist() == [[0, 1, 0]]
    assert Amortizer().decode(scores, Clusters(), [2]).labels.tolist() == [[0, 1, -1]]


@pytest.mark.parametrize("filler", [0, -1e9, -np.inf])
def test_an_ordering_refuses_scores_that_lie_only_below_the_diagonal(filler):
    scores = np.where(np.tri(4, k=-1)[..., None], [1.0, 2.0], filler)
    with pytest.raises(InputError, match="those below do not count"):
        Amortizer().decode(scores[None], Ordering())


def test_a_bad_score_is_named_by_its_place():
    scores = np.ones((2, 4, 4, 4))
    scores[1, 1, 3, 2] = np.nan
    with pytest.raises(InputError, match=r"entry \[1, 1, 3, 2\] is NaN"):
        Amortizer().decode(scores, TEMPORAL)
    with pytest.raises(InputError, match=r"\[1, 1, 3\] and \[1, 3, 1\] add up to NaN"):
        Amortizer().decode(scores[..., 2].swapaxes(1, 2), Clusters())
    with pytest.raises(InputError, match="4 scores fit no length"):
        Amortizer().solve(np.ones(4), Clusters())


@SCHEMES
@pytest.mark.parametrize("structure", [Clusters(), TEMPORAL], ids=["clusters", "temporal"])
@pytest.mark.parametrize("length", [0, 1])
def test_fewer_than_two_members_have_no_variables(scheme, structure, length):
    amortizer, scores = Amortizer(scheme), np.full((2, *structure.shape(length)), np.nan)
    decoded = amortizer.decode(scores, structure)
    assert decoded.values.tolist() == [0, 0] and set(decoded.statuses) == {"optimal"}
    assert decoded.labels.ravel().tolist() == [0 if structure == Clusters() else -1] * 2 * length
    assert amortizer.solve_many(scores, structure).values.tolist() == [0, 0]
    assert amortizer.solve([], structure).status == "optimal"


def test_equal_rules_have_one_name_that_gives_them_back():
    respelled = {key: [to, to] for key, to in reversed(COMPOSITION.items())}
    assert Ordering(RELATIONS, respelled | {("vague", "vague"): set(RELATIONS)}) == TEMPORAL
    assert (str(Clusters()), str(Ordering())) == ("clusters", "ordering")
    distinct = [Clusters(), Ordering(), Ordering(["<", ">"]), Ordering(composition={}), TEMPORAL]
    assert len(set(distinct)) == len(distinct)
    assert [structure_named(str(one)) for one in distinct] == distinct


@pytest.mark.parametrize(
    ("relations", "composition", "message"),
    [
        ("ab", None, "list of strings"),
        ({"a", "b"}, None, "in the order"),
        ([0, 1], None, "list of strings"),
        (["a"], {}, "give 2 to 32"),
        (["a", "b", "a"], {}, "'a' is listed twice"),
        (["a", "b", "c"], None, "3 relations need one"),
        (["a", "b"], {("a", "c"): "a"}, "'c' is not a relation"),
        (["a", "b"], {("a", "a"): ["a", "ab"]}, "'ab' is not a relation"),
        (["a", "b"], {("a", "a"): None}, "None is not a relation"),
        (["a", "b"], {("a", "a"): [["a"]]}, "is not a relation"),
        (["a", "b"], {"a": {"a": "a"}}, "give a mapping"),
        (["a", "b"], {("a", "a", "a"): "a"}, "give a mapping"),
        (["a", "b"], 3, "give a mapping"),
        (["a", "b"], [["a", "a", "a"], ["a", "a", "b"]], "listed twice"),
    ],
)
def test_a_bad_table_gets_one_line(relations, composition, message):
    with pytest.raises(InputError, match=message) as caught:
        Ordering(relations, composition)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(("bonus", "score"), [(1e17, 3), (1e12, 5e-5)])
def test_a_bonus_in_one_half_never_swallows_a_score_in_the_other(bonus, score):
    scores = np.array([np.ones((3, 3)), [[0, bonus, bonus], [score, 0, -np.inf], [0, 0, 0]]])
    with pytest.raises(InputError, match=r"\[1, 0, 1\] and \[1, 1, 0\] lose digits"):
        Amortizer().decode(scores, Clusters())
    large = 1e4 * np.random.default_rng(0).normal(size=(4, 9, 9))
    assert set(Amortizer().decode(large, Clusters()).statuses) == {"optimal"}


def test_a_lone_pair_may_be_masked_in_one_half():
    assert Amortizer().decode([[[0, -np.inf], [1, 0]]], Clusters()).labels.tolist() == [[0, 1]]
