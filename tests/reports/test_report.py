import json
import subprocess
import sys
from pathlib import Path

import pytest

BASELINE = {"scheme": "baseline", "settings": {"eps": None}, "clock_speedup_estimated": False}


def test_a_real_run_is_reported_as_its_report_says(amortize, rows, corpus):
    amortize("run", corpus, "--scheme", "thm1", "--eps", 0.3)
    (path,) = Path("runs").glob("*/report.json")
    report, (row,) = json.loads(path.read_text()), rows("report")
    assert (row["type"], row["algorithm"]) == ("approx.", "thm1 (eps 0.3)")
    for key in ("instances", "solver_calls", "speedup", "f1", "sources", "cache_entries_at_start"):
        assert row[key] == report[key]
    assert row["clock_speedup"] == pytest.approx(report["clock_speedup"])
    assert rows("report", path) == rows("report", path.parent, "runs") == [row]


def test_format_1_stays_readable_and_its_estimate_is_marked(amortize, stored_run):
    stored_run("runs/old", clock_speedup=1.5, solver_calls=250, f1=95.0)
    table = amortize("report").stdout
    (line,) = [line for line in table.splitlines() if line.startswith("approx.")]
    assert " ".join(line.split()).startswith("approx. thm3 (eps 0.3) 2,000 250 8.00 ~1.50 95.00 0 ")
    assert "~ marks an estimate" in table


def test_a_solver_that_was_never_called_has_no_speedup(amortize, rows, stored_run):
    stored_run("runs/a", solver_calls=0, speedup=None)
    assert rows("report")[0]["speedup"] is None
    assert "no calls" in amortize("report").stdout


@pytest.mark.parametrize("named", [["runs/a"], ["runs/a", "runs/base"], []])
def test_a_full_baseline_replaces_the_estimate(rows, stored_run, named):
    stored_run("runs/a", inference_seconds=2.0)
    stored_run("runs/base", inference_seconds=7.0, **BASELINE)
    row = rows("report", *named)[0]
    assert (row["clock_speedup"], row["clock_speedup_estimated"]) == (3.5, False)
    assert row["baseline_run"] == "runs/base"


@pytest.mark.parametrize(
    "difference",
    [
        {"corpus": {"hash": "f" * 32}},
        {"settings": {"time_limit": 1}},
        {"versions": {"ortools": "1"}},
    ],
)
def test_a_baseline_of_other_content_or_solver_settings_is_not_used(rows, stored_run, difference):
    stored_run("runs/a", clock_speedup=1.5)
    stored_run("runs/base", **BASELINE | difference)
    row = rows("report")[0]
    assert row["clock_speedup"] == pytest.approx(1.5)
    assert row["clock_speedup_estimated"]


def test_a_named_baseline_wins_over_a_later_one_beside_the_run(rows, stored_run):
    stored_run("runs/a", inference_seconds=1.0)
    stored_run("runs/old", inference_seconds=2.0, finished_at="2001", **BASELINE)
    stored_run("runs/new", inference_seconds=3.0, finished_at="2002", **BASELINE)
    stored_run("elsewhere/base", inference_seconds=4.0, finished_at="2000", **BASELINE)
    assert rows("report", "runs/a")[0]["clock_speedup"] == 3
    assert rows("report", "runs/a", "elsewhere/base")[0]["clock_speedup"] == 4


def test_corpora_of_one_name_and_runs_of_one_setting_are_told_apart(amortize, stored_run):
    stored_run("runs/a", corpus={"hash": "a" * 32})
    stored_run("runs/b", corpus={"hash": "b" * 32})
    stored_run("runs/c", corpus={"hash": "b" * 32}, cache_entries_at_start=1234)
    table = amortize("report").stdout
    for text in ("content aaaaaaaa", "content bbbbbbbb", "[1] is runs/b", "[2] is runs/c", "1,234"):
        assert text in table


def test_invalid_rows_and_unproven_answers_are_not_hidden(amortize, rows, stored_run):
    statuses = {"optimal": 990, "feasible": 10, "invalid": 1000}
    stored_run("runs/a", settings={"eps": 0, "time_limit": 2}, statuses=statuses, solver_calls=500)
    (row,) = rows("report")
    assert (row["type"], row["algorithm"], row["speedup"]) == ("approx.", "thm3 (limit 2 s)", 2)
    table = amortize("report").stdout
    assert "10 answer(s) unproven" in table
    assert "1,000 invalid" in table


def test_nothing_to_report_is_an_error(amortize):
    assert "amortize run" in amortize("report", status=1).stderr
    Path("runs").mkdir()
    assert "no finished run" in amortize("report", status=1).stderr
    assert "no such folder" in amortize("report", "typo", status=1).stderr


def test_an_unfinished_run_gets_a_note_or_if_named_an_error(amortize, rows, stored_run, caplog):
    stored_run("runs/done")
    Path("runs/halfway/.checkpoints-1").mkdir(parents=True)
    assert [row["run"] for row in rows("report")] == ["runs/done"]
    assert "--resume --out runs/halfway" in caplog.text
    assert "unfinished" in amortize("report", "runs/halfway", status=1).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"format_version": 99}, "upgrade amortize"),
        ({"instances": "many"}, "should be a number"),
        ({"f1": float("nan")}, "should be a number"),
        ({"sources": None}, "not a run's report"),
    ],
)
def test_a_bad_report_is_named_and_spoils_no_other(amortize, rows, stored_run, damage, message):
    stored_run("runs/good")
    stored_run("runs/bad", **damage)
    (line,) = amortize("report", "runs/bad", status=1).stderr.splitlines()
    assert "runs/bad/report.json" in line
    assert message in line
    assert len(rows("report")) == 1


def test_an_output_file_needs_force_and_takes_its_format_from_its_name(amortize, stored_run):
    stored_run("runs/a")
    assert amortize("report", "-o", "out/table.md").stdout == ""
    written = Path("out/table.md").read_text()
    assert written == amortize("report", "--format", "markdown").stdout
    again = "report", "-o", "out/table.md", "--format", "csv"
    assert "--force" in amortize(*again, status=1).stderr
    assert Path("out/table.md").read_text() == written
    amortize(*again, "--force")
    assert Path("out/table.md").read_text().startswith("corpus,")


@pytest.mark.parametrize("words", [["report"], ["compare", "--help"], ["inspect", "--help"]])
def test_the_table_and_the_help_load_no_heavy_library(stored_run, tmp_path, words):
    stored_run("runs/a")
    command = [sys.executable, "-X", "importtime", "-m", "amortize_cli", *words]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rsplit("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pyarrow", "numba", "ortools", "matplotlib"}
