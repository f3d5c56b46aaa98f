"""Tags and trees against enumeration: through their searches, their rows and every scheme."""

import functools
import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.methods.table import SEARCHES
from amortize_cli.problem.sentences import Sentences, as_assignments
from amortize_cli.proof.feasibility import holds
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.names import structure_named
from tests import truth, word_truth
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, name
from tests.workbench import noted

OWN = {"forbidden": [(None, "c"), ("a", "a"), ("b", "c"), ("a", None)], "at_most_once": ["b"]}
TAGS = {
    "none": (["a", "b", "c"], "none", {}),
    "own rules": (["a", "b", "c"], "none", OWN),
    "impossible": (["a", "b"], "none", {"at_most_once": ["a", "b"]}),
    "bio": (["I-X", "B-Y", "O", "B-X", "I-Y"], "bio", {}),
    "bioes": (["O", "B-X", "I-X", "E-X", "S-X", "S-Y"], "bio", {"at_most_once": ["X", "S-X"]}),
    "bilou": (["B-X", "L-X", "U-X", "B-Y", "I-Y", "L-Y"], "bio", {"forbidden": [("L-X", "B-Y")]}),
    "srl": (["B-R-ARG0", "B-C-ARG0", "I-C-ARG0", "B-ARG0", "I-ARG0", "O"], "srl", {}),
    "srl, no base": (["B-C-A2", "B-R-AM-TMP", "B-AM-TMP", "B-C-V", "B-V", "B-A1"], "srl", {}),
    "srl, bioes": (["S-R-A0", "S-C-R-A0", "B-A0", "E-A0", "S-A0", "O"], "srl", {}),
}
CASES = [*TAGS, "one root", "many roots"]
LONGEST = 4


@functools.cache
def case(kind, length):
    if kind not in TAGS:
        return Tree(kind == "many roots"), word_truth.trees(length, kind == "many roots")
    labels, rules, own = TAGS[kind]
    return Tags(labels, rules, **own), word_truth.taggings(length, labels, rules, **own)


def programs(kind, stream, seeds, count=8):
    for seed in seeds:
        length = 1 + seed % LONGEST
        structure, feasible = case(kind, length)
        objectives = stream(np.random.default_rng(seed), structure.variables(length), count)
        with noted(f"seed {seed}"):
            yield structure, length, feasible, objectives


@pytest.mark.parametrize("kind", CASES)
def test_the_rows_and_the_separator_admit_exactly_the_valid_answers(kind):
    for length in range(LONGEST + 1):
        structure, feasible = case(kind, length)
        own, width = structure.of_size(structure.variables(length)), structure.shape(length)[1]
        admitted = []
        for picks in itertools.product(range(width), repeat=length):
            chosen = np.array(word_truth.one_hot(picks, width), np.uint8)
            if holds(own, chosen) and not any(one(chosen) for one in own.separators):
                admitted.append(tuple(chosen))
        assert admitted == feasible


@pytest.mark.parametrize("stream", truth.STREAMS)
@pytest.mark.parametrize("kind", CASES)
def test_auto_is_exact_in_both_senses(kind, stream):
    amortizer = Amortizer()
    for structure, _, feasible, objectives in programs(kind, truth.STREAMS[stream], SEEDS[:12]):
        for sense, own in (("max", objectives[:6]), ("min", -objectives[6:])):
            for objective, found in zip(
                own, amortizer.solve_many(own, structure, sense), strict=True
            ):
                truth.check(found, objective, feasible, sense)


@pytest.mark.parametrize("stream", truth.STREAMS)
@pytest.mark.parametrize("kind", CASES)
def test_every_gap_of_a_search_is_true_and_many_are_proofs(kind, stream):
    run, ended = SEARCHES["viterbi" if kind in TAGS else "edmonds"].search, []
    for structure, length, feasible, objectives in programs(
        kind, truth.STREAMS[stream], SEEDS[:12]
    ):
        (count, variables), picks = objectives.shape, np.zeros(len(objectives) * length, np.int64)
        places = np.arange(count) * variables, np.full(count, length), np.arange(count) * length
        run(structure, found := Sentences.of(objectives.ravel(), *places, picks), 0.0, np.inf)
        offers = as_assignments(picks, count, variables), found.facts["gap"], objectives
        for chosen, gap, objective in zip(*offers, strict=True):
            truth.check_gap(chosen, gap, objective, feasible)
        ended += (found.facts["status"] > 0).tolist() if feasible else []
    assert np.mean(ended) > 0.3


@pytest.mark.parametrize("options", [*EXACT[1:], *APPROXIMATE], ids=name)
@pytest.mark.parametrize("kind", ["srl", "one root"])
def test_every_scheme_answers_with_true_bounds(kind, options):
    amortizer = Amortizer(**options)
    for structure, _, feasible, objectives in programs(kind, truth.random_objectives, range(4), 16):
        for objective, found in zip(
            objectives, amortizer.solve_many(objectives, structure), strict=True
        ):
            truth.check(found, objective, feasible, exact=options in EXACT)
    assert amortizer.counts["solver_calls"] > 0


@pytest.mark.parametrize("scheme", ["auto", "thm1"])
@pytest.mark.parametrize("kind", ["bio", "srl", "one root", "many roots"])
def test_rows_of_the_users_hold_too(kind, scheme):
    amortizer, rng, sources = Amortizer(scheme), np.random.default_rng(0), set()
    for structure, _, feasible, objectives in programs(kind, truth.random_objectives, range(12)):
        matrix = rng.integers(-2, 3, (2, objectives.shape[1]))
        upper = matrix @ feasible[rng.integers(len(feasible))]
        narrowed = [y for y in feasible if (matrix @ y <= upper).all()]
        rows = [LinearConstraint(row, ub=top) for row, top in zip(matrix, upper, strict=True)]
        for given in ([structure, *rows], amortizer.prepare([rows, structure])):
            for objective, found in zip(
                objectives, amortizer.solve_many(objectives, given), strict=True
            ):
                truth.check(found, objective, narrowed)
                sources.add(found.source)
    assert scheme != "auto" or sources & set(SEARCHES)


@pytest.mark.parametrize("kind", CASES)
def test_a_structure_is_a_value_that_its_text_names(kind):
    structure, _ = case(kind, 1)
    assert structure_named(str(structure)) == structure == eval(repr(structure))
    assert len({case(other, 1)[0] for other in [*CASES, kind]}) == len(CASES)


def test_a_cache_tells_structures_of_one_size_apart(tmp_path):
    objective = np.tile([3.0, 1, 2, 0], 3)
    structures = (
        Tree(),
        Tree(many_roots=True),
        Tags(list("abcd")),
        Tags(list("abcd"), at_most_once=["a"]),
    )
    for source in ("solver", "thm1"):
        with Amortizer("thm1", cache=tmp_path) as amortizer:
            found = [amortizer.solve(objective, structure) for structure in structures]
        assert [(one.value, one.source) for one in found] == [(v, source) for v in (7, 9, 9, 7)]


@pytest.mark.parametrize("kind", ["srl", "srl, no base", "srl, bioes"])
def test_a_long_sentence_gets_the_needs_of_its_roles_lazily(kind, monkeypatch):
    monkeypatch.setattr("amortize_cli.structures.tag_rules.MAX_STATED_NEEDS", -1)
    test_the_rows_and_the_separator_admit_exactly_the_valid_answers(kind)
    amortizer = Amortizer("thm1")
    for structure, _, feasible, objectives in programs(kind, truth.random_objectives, range(4)):
        for objective in objectives:
            truth.check(amortizer.solve(objective, structure), objective, feasible)
    assert amortizer.counts["separations"] > 0
