"""The k best, locks, own bounds and gaps through the command, held to enumeration or HiGHS."""

import csv
import io
import itertools
import json
import re

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli.runs import slow, worker
from tests import word_truth
from tests.corpora import highs_optimum, market_split, pick_one, report, solutions, write

VARIABLES = 8
LABELS = ["O", "B-ARG0", "I-ARG0", "B-R-ARG0"]
STRUCTURES = [
    ("tree", word_truth.trees(2, False)),
    ("tree", word_truth.trees(4, False)),
    ({"type": "tags", "labels": LABELS, "rules": "bio"}, word_truth.taggings(3, LABELS, "bio")),
    ({"type": "tags", "labels": LABELS, "rules": "srl"}, word_truth.taggings(4, LABELS, "srl")),
]


def programs(count, seed=0, classes=3):
    """Rows of a few matrices, in both senses, with offsets and without ties."""
    rng = np.random.default_rng(seed)
    matrices = rng.integers(-1, 6, (classes, 2, VARIABLES)).tolist()
    return [
        {
            "id": f"r{row}",
            "objective": rng.normal(size=VARIABLES).tolist(),
            "sense": str(rng.choice(["max", "min"])),
            "offset": float(rng.integers(-9, 9)),
            "a_dense": matrices[row % classes],
            "lower": [2, 1],
            "upper": [9, 11],
        }
        for row in range(count)
    ]


def sentences(count):
    rng = np.random.default_rng(0)
    return [
        {
            "id": f"s{row}",
            "objective": rng.normal(size=len(feasible[0])).tolist(),
            "sense": str(rng.choice(["max", "min"])),
            "offset": float(row),
            "structure": json.dumps(structure) if isinstance(structure, dict) else structure,
        }
        for row, (structure, feasible) in zip(range(count), itertools.cycle(STRUCTURES))
    ]


def feasible_set(row):
    size = len(row["objective"])
    if "structure" in row:
        (every,) = (np.array(own) for _, own in STRUCTURES if len(own[0]) == size)
    else:
        every = np.array(list(itertools.product((0, 1), repeat=size)))
    if "a_dense" in row:
        activity = every @ np.transpose(row["a_dense"])
        every = every[((activity >= row["lower"]) & (activity <= row["upper"])).all(axis=1)]
    return every[every[:, row.get("required", [])].all(axis=1)]


def enumerated(row, k=1, distance=1):
    """Return the ones and the value of each answer, best first."""
    every, kept = feasible_set(row), []
    values = every @ row["objective"] + row["offset"]
    for at in np.argsort(values if row["sense"] == "min" else -values):
        if len(kept) < k and all((every[at] != every[other]).sum() >= distance for other in kept):
            kept.append(at)
    return [(np.flatnonzero(every[at]).tolist(), values[at]) for at in kept]


def assert_enumerated(rows, k=1, distance=1, folder="out"):
    expected = []
    for row in rows:
        answers = enumerated(row, k, distance)
        expected += [
            (row["id"], rank, "optimal", ones, pytest.approx(value), pytest.approx(value))
            for rank, (ones, value) in enumerate(answers, 1)
        ] or [(row["id"], 1, "infeasible", None, None, None)]
    found = {"rank": itertools.repeat(1)} | solutions(folder)
    columns = (found[name] for name in ("id", "rank", "status", "active", "value", "bound"))
    assert list(zip(*columns, strict=False)) == expected


def with_locks(rows):
    rng = np.random.default_rng(1)
    return [
        row | {"required": rng.choice(len(row["objective"]), at % 4, replace=False).tolist()}
        for at, row in enumerate(rows)
    ]


def with_own_bounds(rows):
    rng = np.random.default_rng(2)
    lower = rng.integers(-1, 14, (len(rows), 2))
    upper = lower + rng.integers(0, 9, lower.shape)
    return [
        row | {"lower": low, "upper": high}
        for row, low, high in zip(rows, lower.tolist(), upper.tolist(), strict=True)
    ]


def corpus_words(rows, beside_a_table):
    """Write rows of one matrix, either whole or with the matrix in a table."""
    if not beside_a_table:
        return [write("c.jsonl", rows)]
    table = [{"class_key": "k", "a_dense": rows[0]["a_dense"], "lower": [2, 1], "upper": [9, 11]}]
    bare = [{n: v for n, v in row.items() if n != "a_dense"} | {"class_key": "k"} for row in rows]
    return [write("c.jsonl", bare), "--constraints", write("t.jsonl", table)]


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm1"])
@pytest.mark.parametrize(("k", "distance"), [(4, 1), (5, 3)])
def test_the_best_of_matrices_and_structures_in_one_corpus(amortize, scheme, k, distance):
    rows = [*programs(6), *sentences(8)]
    options = f"--best={k}", f"--min-distance={distance}", f"--scheme={scheme}"
    amortize("run", write("c.jsonl", rows), *options, "--out=out")
    assert_enumerated(rows, k, distance)
    assert (report()["instances"], report()["answers"]) == (14, len(solutions()["id"]))


def test_a_program_with_fewer_answers_gives_them_all(amortize):
    rows = [*programs(2), *sentences(3)]
    amortize("run", write("c.parquet", rows), "--best=300", "--out=out")
    assert_enumerated(rows, 300)


def test_the_best_obey_locks_own_bounds_and_rows_beside_a_structure(amortize):
    few_ones = {"a_dense": [[1, 0] * 10], "lower": [1], "upper": [2]}
    rows = with_locks([*with_own_bounds(programs(12, classes=1)), *sentences(8)])
    rows[13] |= few_ones
    amortize("run", write("c.jsonl", rows), "--best=3", "--out=out")
    assert_enumerated(rows, 3)


def test_names_and_kept_columns_follow_the_ranks_past_rows_without_answers(amortize):
    rows = [
        row | {"names": [f"{row['id']}x{j}" for j in range(VARIABLES)], "note": f"on {row['id']}"}
        for row in programs(4)
    ]
    rows[1]["sense"], rows[2]["lower"], rows[2]["upper"] = "up", [90, 1], [99, 11]
    options = "--best=2", "--keep=note", "--on-error=skip", "--out=out"
    assert "--id r2" in amortize("run", write("c.jsonl", rows), *options).stdout
    found, expected = solutions(), [*enumerated(rows[0], 2), *enumerated(rows[3], 2)]
    assert found["status"] == ["optimal"] * 2 + ["invalid", "infeasible"] + ["optimal"] * 2
    assert found["rank"] == [1, 2, 1, 1, 1, 2]
    assert found["note"] == [f"on r{row}" for row in (0, 0, 1, 2, 3, 3)]
    names = [[f"r{row}x{j}" for j in ones] for row, (ones, _) in zip("0033", expected, strict=True)]
    assert found["active_names"] == [*names[:2], None, None, *names[2:]]

    lines = amortize("export", "table", "out", "--format=jsonl").stdout.splitlines()
    assert {name: [json.loads(line)[name] for line in lines] for name in found} == found
    cells = list(csv.DictReader(io.StringIO(amortize("export", "table", "out").stdout)))
    assert [int(row["rank"]) for row in cells] == found["rank"]
    for name in ("active_names", "value"):
        assert [json.loads(row[name] or "null") for row in cells] == found[name]


def test_two_jobs_keep_the_ranks_in_the_order_of_the_corpus(amortize):
    rows = with_locks([*programs(30), *sentences(10)])
    files = [write(f"{at}.parquet", rows[at : at + 10], row_group_size=4) for at in (0, 10, 20, 30)]
    amortize("run", *files, "--best=3", "--jobs=2", "--out=out")
    assert_enumerated(rows, 3)


@pytest.mark.parametrize("scheme", ["auto", "baseline"])
def test_ranks_are_whole_after_the_total_time_and_a_resume(
    amortize, monkeypatch, ring, wait_until, scheme
):
    rows, look_around = programs(24, classes=8), worker.Worker.look_around
    files = [write(f"{at}.jsonl", rows[at : at + 8]) for at in (0, 8, 16)]
    words = "run", *files, "--best=4", "--min-distance=2", f"--scheme={scheme}", "--out=out"

    def ring_once_some_are_done(self):
        checkpoints = self._job.checkpoints
        if any(segment.state in ("partial", "whole") for segment in checkpoints.cover(0, 24)):
            ring()
            wait_until(lambda: not checkpoints.lease.exists())
        look_around(self)

    with monkeypatch.context() as patch:
        patch.setattr(worker, "LOOK_SECONDS", -1)
        patch.setattr(worker, "CHECKPOINT_SECONDS", -1)
        patch.setattr(worker.Worker, "look_around", ring_once_some_are_done)
        stopped = amortize(*words, "--jobs=1", "--total-time=900", status=3)
    assert 0 < int(re.search(r"(\d+) of 24 programs done", stopped.stderr)[1]) < 24
    amortize(*words, "--resume")
    assert_enumerated(rows, 4, 2)
    assert report()["statuses"] == {"optimal": 24}


def test_the_metric_is_that_of_the_first_rank(amortize):
    rows = pick_one(4, gold=[0])  # The first and the last are right, and all are by rank 3.
    amortize("run", write("c.jsonl", rows), "--best=3", "--out=out")
    assert [report()[name] for name in ("precision", "recall", "f1", "answers")] == [50, 50, 50, 12]


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm1", "thm3", "margin"])
def test_locks_hold_for_their_own_program_alone(amortize, scheme):
    plain = [*programs(16, classes=2), *sentences(12)]
    for name, rows in (("plain", plain), ("locked", with_locks(plain)), ("again", plain[::-1])):
        options = f"--scheme={scheme}", "--reuse-own-answers", f"--out={name}"
        amortize("run", write(f"{name}.jsonl", rows), *options)
        assert_enumerated(rows, folder=name)
    assert report("locked")["statuses"].keys() == {"optimal", "infeasible"}


@pytest.mark.parametrize("beside_a_table", [False, True])
def test_many_bounds_make_one_class_under_auto(amortize, beside_a_table):
    rows = with_own_bounds(programs(60, classes=1))
    amortize("run", *corpus_words(rows, beside_a_table), "--out=out")
    assert_enumerated(rows)
    assert report()["classes"] == 1


@pytest.mark.parametrize("beside_a_table", [False, True])
def test_no_proof_in_a_shared_cache_crosses_to_other_bounds(amortize, beside_a_table):
    """The objectives repeat, so Theorem 1 would answer from the wrong bounds if it could."""
    plain = [row | {"id": f"r{at}"} for at, row in enumerate(programs(3, classes=1) * 8)]
    bounded = with_own_bounds(plain)
    for scheme, rows in itertools.product(("thm1", "auto", "thm1"), (plain, bounded)):
        options = f"--scheme={scheme}", "--reuse-own-answers", "--out=out", "--force"
        amortize("run", *corpus_words(rows, beside_a_table), *options)
        assert_enumerated(rows)
    assert report()["sources"]["thm1"] > 0


def test_a_row_beside_a_table_keeps_the_side_that_it_leaves_out(amortize):
    rows = programs(6, classes=1)
    rows[1]["upper"], rows[2]["lower"] = [4, 5], [7, 6]
    own = [dict(row) for row in rows]
    del own[0]["lower"], own[0]["upper"], own[1]["lower"], own[2]["upper"]
    amortize("run", *corpus_words(own, beside_a_table=True), "--out=out")
    assert_enumerated(rows)


@pytest.mark.parametrize("beside_a_table", [False, True])
@pytest.mark.parametrize(
    ("side", "bounds"), [("upper", [9]), ("lower", [1, 1, 1]), ("upper", [9, -np.inf])]
)
def test_bad_bounds_name_their_row(amortize, beside_a_table, side, bounds):
    rows = with_own_bounds(programs(5, classes=1))
    rows[3][side] = bounds
    words = "run", *corpus_words(rows, beside_a_table), "--out=out"
    error = amortize(*words, status=1).stderr
    assert "id 'r3'" in error and side in error
    amortize(*words, "--on-error=skip", "--force")
    assert solutions()["status"][3] == "invalid"
    assert solutions()["active"][4] == next((ones for ones, _ in enumerated(rows[4])), None)


def test_a_gap_is_proven_and_summed_up(amortize):
    rng, gap = np.random.default_rng(0), 0.1
    weights = rng.integers(20, 100, (3, 24))
    given = LinearConstraint(weights, ub=weights.sum(axis=1) // 2)
    objectives = weights.sum(axis=0) + rng.uniform(-60, 60, (4, 24))
    signs, matrix = np.array([1, -1, 1, -1]), {"a_dense": weights.tolist(), "upper": [*given.ub]}
    rows = [
        {"objective": (sign * c).tolist(), "sense": "max" if sign > 0 else "min", **matrix}
        for sign, c in zip(signs, objectives, strict=True)
    ]
    shown = amortize("run", write("c.jsonl", rows), f"--gap={gap}", "--out=out").stdout
    found, optima = solutions(), [highs_optimum(c, given) for c in objectives]
    values, bounds = signs * found["value"], signs * found["bound"]
    for c, ones, value in zip(objectives, found["active"], values, strict=True):
        assert (weights[:, ones].sum(axis=1) <= given.ub).all()
        assert c[ones].sum() == pytest.approx(value)
    assert (values - 1e-6 <= optima).all() and (optima <= bounds + 1e-6).all()
    gaps = (bounds - values) / values
    assert "feasible" in found["status"] and gaps.max() <= gap
    assert [report()["mean_gap"], report()["worst_gap"]] == pytest.approx([gaps.mean(), gaps.max()])
    assert f"Gap: mean {100 * gaps.mean():.3g}%, worst {100 * gaps.max():.3g}%" in shown


def test_a_slow_program_is_named_with_its_value_and_bound(amortize, monkeypatch, ring):
    """The run is stopped once a note with figures has been shown, so no speed is assumed."""
    hard, shown = market_split() | {"id": "hard", "offset": 1e6}, []
    note = re.compile(r"Still solving id hard after \d+ s: best value (\S+), bound (\S+)")

    def take_notes_or_stop(checkpoints):
        if any(map(note.match, shown)):
            ring()
        shown.extend(lines := slow.take_notes(checkpoints))
        return lines

    for module in (slow, worker):
        monkeypatch.setattr(module, "SLOW_SECONDS", 0.05)
    monkeypatch.setattr("amortize_cli.runs.progress.take_notes", take_notes_or_stop)
    errors = amortize("run", write("c.jsonl", [hard]), "--total-time=600", status=4).stderr
    value, bound = map(float, note.search(errors).groups())
    # The objective is the sum of the rows, so their bounds are the most that it can be.
    assert 1e6 < value <= bound <= 1e6 + sum(hard["upper"]) + 1
