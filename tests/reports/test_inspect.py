import json
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli import synthetic
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.files import open_corpus
from amortize_cli.reports.inspect_census import Census
from amortize_cli.reports.inspect_sample import Reservoir, solve_within
from amortize_cli.runs.baseline_sample import Timings
from tests.corpora import hard_corpus, market_split, write


@pytest.fixture
def findings(amortize):
    return lambda *words: json.loads(amortize("inspect", *words, "--json").stdout)


def batches(*paths):
    for file in open_corpus(paths).files:
        for rows in file.read(file.first_row, file.stop, keys=True):
            yield rows, Classifier().batch(rows)


def test_classes_keys_and_solutions_are_counted(amortize, findings, write_lines, pick_one):
    at_most_one = {"lower": [None]}
    programs = [
        *(pick_one([1, 2 + row], class_key="give") for row in range(6)),
        pick_one([1, 2], class_key="take", sense="min"),
        pick_one([1, 2], class_key="give") | at_most_one,
        pick_one([3, 2, 1]),
    ]
    found = findings(write_lines("c.jsonl", programs))
    assert (found["instances"], found["classes"], found["keys"]) == (9, 3, 2)
    assert found["example_keys"] == [{"key": "give", "classes": 2}]
    assert (found["keys_with_several_classes"], found["instances_under_such_keys"]) == (1, 7)
    assert (found["distinct_solutions"], found["distinct_solutions_within_classes"]) == (3, 4)
    assert [[*size.values()] for size in found["by_size"]] == [
        [2, 8, 2, 8, 2, 7, 2],
        [3, 1, 1, 1, 1, 1, 3],
    ]
    assert (found["reuse_verdict"], found["sample_limited_by"]) == ("yes", None)
    text = amortize("inspect", "c.jsonl").stdout
    assert "such as 'give' (2)" in text
    assert "a speedup of 2.25 at most" in text
    assert [path.name for path in Path().iterdir()] == ["c.jsonl"]


def test_the_solutions_are_those_of_a_run(findings, corpus, sweep):
    sizes = map(len, pq.read_table(corpus)["objective"].to_pylist())
    active = pq.read_table(sweep / "2-auto-1/solutions.parquet")["active"].to_pylist()
    expected, found = Counter(zip(sizes, map(tuple, active), strict=True)), findings(corpus)
    assert found["distinct_solutions"] == len(expected)
    assert found["top_solutions"][1]["instances"] == sum(n for _, n in expected.most_common(10))


@pytest.mark.parametrize(
    "generate",
    [synthetic.unrepeated_corpus, partial(hard_corpus, kind="parts")],
    ids=["unrepeated", "parts"],
)
def test_auto_pays_on_programs_that_never_repeat_though_the_theorems_do_not(findings, generate):
    generate(Path("c.parquet"), 40)
    found = findings("c.parquet")
    assert (found["distinct_solutions"], found["verdict"], found["reuse_verdict"]) == (
        40,
        "yes",
        "no",
    )


@pytest.fixture
def timed(monkeypatch):
    """Give auto a millisecond for each program, and CP-SAT these seconds."""

    def solve(*arguments):
        solved = solve_within(*arguments)
        return solved._replace(seconds=len(solved.status) / 1000)

    def set_times(solves, first=1.0):
        timings = Timings(solves, 0.0, first)
        monkeypatch.setattr("amortize_cli.reports.inspect_speed.time_baseline", lambda *_: timings)

    monkeypatch.setattr("amortize_cli.reports.inspect.solve_within", solve)
    monkeypatch.setattr("amortize_cli.reports.inspect.clock", SimpleNamespace(now=lambda: 0.0))
    return set_times


@pytest.mark.parametrize(
    ("solves", "first", "verdict", "opening"),
    [
        ([0.04] * 20, 1, "yes", "about 40 times faster than CP-SAT on this corpus.\n"),
        ([0.001] * 20, 1, "no", "about as fast as CP-SAT"),
        ([0.00025] * 20, 1, "no", "about 4 times slower than CP-SAT"),
        ([], 2, "yes", "about 2,000 times faster than CP-SAT on this corpus. That is a rough"),
        ([], 0, "yes", "unknown, as CP-SAT could not be timed"),
    ],
)
def test_the_speed_comes_first(
    amortize, findings, write_lines, pick_one, timed, solves, first, verdict, opening
):
    timed(solves, first)
    words = write_lines("c.jsonl", [pick_one([1, 2])] * 400), "--sample=200"
    found, text = findings(*words), amortize("inspect", *words).stdout
    assert (found["verdict"], found["auto_seconds"]) == (verdict, pytest.approx(0.4))
    assert text.startswith(f"Speed: {found['reason']}") and opening in text
    assert "relaxation 100%" in text and "400 programs share the set-up of 1 class" in text


def test_uneven_times_widen_the_range(findings, write_lines, pick_one, timed):
    corpus, ranges = write_lines("c.jsonl", [pick_one([1, 2])] * 400), []
    for solves in ([0.1] * 20, [0.01] * 19 + [1.81]):
        timed(solves)
        ranges.append(findings(corpus)["speedup_range"])
    assert ranges[0] == pytest.approx([50, 200]) and ranges[1][0] < 20 and ranges[1][1] > 500


def test_no_speed_is_promised_for_programs_that_were_cut_short(findings, write_lines):
    found = findings(write_lines("c.jsonl", [market_split()]), "--seconds=2")
    assert (found["speedup"], found["verdict"]) == (None, "unknown")


def test_every_row_is_validated_even_outside_the_sample(amortize, findings, write_lines, pick_one):
    bad = [pick_one([1, None], id="nan"), pick_one([1, 2], sense="up")]
    corpus = write_lines("c.jsonl", [pick_one([1, 2])] * 50 + bad)
    result = amortize("inspect", corpus, "--sample", 0, status=1)
    assert (result.stdout, result.stderr) == ("", amortize("run", corpus, status=1).stderr)
    found = findings(corpus, "--on-error", "skip")
    assert (found["valid"], found["invalid"], found["sampled"]) == (50, 2, 50)
    assert found["invalid_by_column"] == {"objective": 1, "sense": 1}
    assert "line 51 (id 'nan')" in amortize("inspect", corpus, "--on-error", "skip").stdout


@pytest.mark.parametrize("spoiled", [{"sense": "up"}, {"lower": [5], "upper": [5]}])
def test_a_corpus_without_any_solution_is_described(amortize, write_lines, pick_one, spoiled):
    corpus = write_lines("c.jsonl", [pick_one([1, 2]) | spoiled] * 3)
    text = amortize("inspect", corpus, "--on-error", "skip").stdout
    assert ("3 invalid" if "sense" in spoiled else "3 infeasible") in text
    assert "Distinct solutions:" not in text


def test_constraints_may_come_from_a_table(amortize, findings, write_lines):
    table = [{"class_key": key, "a_dense": [[1, 1]], "upper": [1]} for key in "ab"]
    programs = [{"class_key": key, "objective": [1, 2]} for key in "abab"]
    words = write_lines("c.jsonl", programs), "--constraints", write_lines("table.jsonl", table)
    found = findings(*words)
    assert (found["classes"], found["keys"], found["distinct_solutions"]) == (1, 2, 1)
    write_lines("table.jsonl", table[:1])
    assert "'b' is not in table.jsonl" in amortize("inspect", *words, status=1).stderr


def test_a_sample_is_declared_and_spans_a_sorted_corpus(amortize, findings, write_lines, pick_one):
    words = [write_lines(f"{size}.jsonl", [pick_one([*range(size)])] * 300) for size in (2, 3)]
    words += ["--sample", 100]
    found = findings(*words)
    assert (found["sampled"], found["sample_limited_by"]) == (100, "sample")
    assert [size["instances"] for size in found["by_size"]] == [300, 300]
    assert 35 <= found["by_size"][0]["solved"] <= 65
    assert found["by_size"] == findings(*words)["by_size"]
    assert "a random sample of 100" in amortize("inspect", *words).stdout


def test_running_out_of_time_is_declared(amortize, findings, corpus):
    found = findings(corpus, "--seconds", 1e-9)
    assert (found["valid"], found["sample_limited_by"], found["verdict"]) == (80, "time", "unknown")
    assert "time ran out" in amortize("inspect", corpus, "--seconds", 1e-9).stdout
    amortize("inspect", corpus, "--seconds", "nan", status=2)


def test_the_sample_and_the_census_stay_within_their_memory(tmp_path, write_lines, pick_one):
    programs = [pick_one([1] * size, class_key=size) for size in range(1, 41)]
    reservoir, census = Reservoir(1000, seed=0, max_bytes=20_000), Census(max_tracked=10)
    for rows, batch in batches(tmp_path / write_lines("c.jsonl", programs)):
        reservoir.offer(rows, batch)
        census.add(rows, batch)
    held = [sample.objective.nbytes + sample.constraints.nbytes for sample in reservoir.shuffled()]
    assert 10_000 < np.sum(held) <= 20_000
    assert (len(census.instances_by_class), len(census.classes_by_key)) == (10, 10)
    assert not census.classes_complete
    assert not census.keys_complete
    assert census.instances_by_size.total() == 40


def test_real_srl(findings, shared):
    found = findings(shared / "corpora/srl-test.parquet")
    assert (found["instances"], found["classes"], found["verdict"]) == (3535, 111, "yes")
    assert (found["size_unit"], found["by_size"][0]["size"]) == ("candidates", 1)
    assert found["instances_under_such_keys"] / 3535 == pytest.approx(0.07, abs=0.005)


def test_programs_with_their_own_bounds_share_their_matrix(amortize):
    program = {"objective": [3, 1, 4, 2], "a_dense": [[5, 7, 9, 11]]}
    shown = amortize("inspect", write("c.jsonl", [program | {"upper": [top]} for top in range(20)]))
    assert "20 programs with their own bounds share their matrix's set-up" in shown.stdout
