"""`amortize run`: what it writes, and what its options do."""

import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from amortize_cli.runs import baseline_sample
from tests.corpora import (
    PICK_ONE,
    ROOT,
    highs_optima,
    pick_one,
    report,
    solutions,
    srl_slice,
    write,
)


@pytest.fixture(scope="module")
def srl(tmp_path_factory):
    path = srl_slice(tmp_path_factory.mktemp("srl") / "srl.parquet", 150)
    return path, highs_optima(path)


@pytest.mark.parametrize("scheme", ["auto", "baseline", "thm1", "thm2", "thm3", "margin"])
def test_exact_schemes_match_highs(amortize, srl, scheme):
    amortize("run", srl[0], "--scheme", scheme, "--out", "out", "--baseline-sample", 0)
    assert solutions()["value"] == pytest.approx(srl[1])
    assert solutions()["id"] == pq.read_table(srl[0])["id"].to_pylist()
    facts = report()
    assert facts["statuses"] == {"optimal": 150} and sum(facts["sources"].values()) == 150
    assert facts["speedup"] == (150 / facts["solver_calls"] if facts["solver_calls"] else None)
    assert facts["clock_speedup"] == (1.0 if scheme == "baseline" else None)
    assert 0 < facts["inference_seconds"] < facts["total_seconds"]


def test_the_baseline_sample_is_an_estimate_and_no_solver_call(amortize, srl, monkeypatch):
    monkeypatch.setattr(baseline_sample, "BUDGET_SECONDS", 3600)  # however slow the machine is
    result = amortize("run", srl[0], "--baseline-sample=20")
    facts = report(*Path("runs").iterdir())
    assert facts["clock_speedup_estimated"] is True and facts["clock_speedup"] > 0
    assert (facts["baseline_sample_rows"], facts["solver_calls"]) == (20, 0)
    assert "150 optimal" in result.stdout and not result.stderr


def test_a_baseline_sample_is_taken_by_default_and_gives_no_figure_without_time(
    amortize, srl, monkeypatch
):
    for seconds in (3600, 0):
        monkeypatch.setattr(baseline_sample, "BUDGET_SECONDS", seconds)
        amortize("run", srl[0], "--no-cache", "--out=out", "--force")
        facts = report()
        figures = "clock_speedup", "clock_speedup_estimated", "baseline_sample_rows"
        assert [bool(facts[name]) for name in figures] == [seconds > 0] * 3


def test_every_column_of_the_format(amortize):
    rows = [
        {"objective": [1, 5, 2], "offset": 10, "names": ["a", "b", "c"], "note": "=x", **PICK_ONE},
        {"objective": [1, 5, 2], "sense": "min", "offset": 10, "id": "second", **PICK_ONE},
        {"objective": [1, 5], "a_dense": [[1, 1]], "lower": [3], "names": ["a", "b"]},
        {"objective": [], "a_dense": []},
    ]
    amortize("run", write("c.jsonl", rows), "--keep", "note", "--out", "out")
    assert solutions() == {
        "id": ["0", "second", "2", "3"],
        "status": ["optimal", "optimal", "infeasible", "optimal"],
        "active": [[1], [0], None, []],
        "value": [15, 11, None, 0],
        "bound": [15, 11, None, 0],
        "source": ["relaxation"] * 4,
        "active_names": [["b"], None, None, None],
        "note": ["=x", None, None, None],
    }
    assert report()["f1"] is None


def test_f1_ignores_unscored_variables_and_counts_missed_items(amortize):
    rows = pick_one(4, unscored=[2])
    for row, gold in zip(rows, [[0], [0], [1]], strict=False):
        row |= {"gold": gold, "gold_missed": 1}
    amortize("run", write("c.parquet", rows), "--out", "out")
    facts = report()
    assert (facts["precision"], facts["recall"], facts["f1"]) == pytest.approx((50, 100 / 6, 25))


def test_a_key_is_never_proof_and_narrows_reuse_only_when_asked(amortize):
    first, other_key, other_rows = (pick_one(1, class_key=key)[0] for key in "aba")
    other_rows |= {"a_data": [2, 1, 1]}
    write("c.parquet", [first, other_key, other_rows, first])
    for classes, second in (("constraints", "thm1"), ("key", "solver")):
        amortize(
            "run",
            "c.parquet",
            "--scheme=thm1",
            "--no-cache",
            "--classes",
            classes,
            "--out",
            classes,
        )
        assert solutions(classes)["source"] == ["solver", second, "solver", "thm1"]
        assert solutions(classes)["active"] == [[0], [0], [2], [0]]


def test_a_table_of_constraints_stands_in_for_the_columns(amortize):
    write("k.jsonl", [{"class_key": 1, **PICK_ONE}, {"class_key": "free", "a_dense": []}])
    write("c.parquet", [{"objective": [1, 3, 2], "class_key": key} for key in ("1", "free")])
    amortize("run", "c.parquet", "--constraints", "k.jsonl", "--out", "out")
    assert solutions()["active"] == [[1], [0, 1, 2]]
    write("d.parquet", [{"objective": [1], "class_key": "other"}])
    assert (
        "'other' is not in k.jsonl"
        in amortize("run", "d.parquet", "--constraints=k.jsonl", status=1).stderr
    )
    write("e.parquet", pick_one(class_key="1"))
    assert "twice" in amortize("run", "e.parquet", "--constraints=k.jsonl", status=1).stderr


def test_files_and_folders_are_read_in_order(amortize):
    rows = pick_one(4)
    Path("parts/more").mkdir(parents=True)
    write("parts/more/p-10.jsonl", rows[1:2]), write("parts/more/p-9.parquet", rows[:1])
    Path("parts/z.parquet").symlink_to(write("linked.parquet", rows[2:3]).absolute())
    Path("parts/_SUCCESS").touch(), Path("parts/more/loop").symlink_to("..")
    amortize("run", "parts", write("last.jsonl", rows[3:]), "--out", "out")
    assert solutions()["id"] == ["r0", "r1", "r2", "r3"]


def test_an_existing_run_is_replaced_only_by_force_and_on_success(amortize):
    amortize("run", write("a.jsonl", pick_one(1)), "--out", "out")
    Path("out/notes.txt").write_text("mine")
    assert "--force" in amortize("run", write("b.jsonl", pick_one(2)), "--out=out", status=1).stderr
    amortize("run", write("bad.jsonl", pick_one(3, sense="up")), "--out=out", "--force", status=1)
    assert report()["instances"] == 1
    amortize("run", "b.jsonl", "--out=out", "--force")
    assert report()["instances"] == 2
    assert {path.name for path in Path("out").iterdir()} == {
        "notes.txt",
        "report.json",
        "solutions.parquet",
    }


def test_resume_starts_afresh_then_does_nothing_then_refuses_a_change(amortize):
    amortize("run", write("c.jsonl", pick_one()), "--resume", "--out", "out")
    before = report()
    assert "finished" in amortize("run", "c.jsonl", "--resume", "--out", "out").stderr
    changed = amortize("run", "c.jsonl", "--resume", "--out=out", "--scheme=thm1", status=1)
    assert "--scheme" in changed.stderr
    write("c.jsonl", pick_one(4))
    assert "content" in amortize("run", "c.jsonl", "--resume", "--out=out", status=1).stderr
    assert report() == before


@pytest.mark.parametrize(
    "options",
    [
        "--eps 0.3",
        "--scheme thm2 --eps 0",
        "--scheme thm1 --support 5",
        "--scheme most-frequent --top-k 3",
        "--scheme baseline --normalize",
        "--scheme thm1 --eps -1",
        "--scheme thm1 --eps nan",
        "--time-limit 0",
        "--cache x --no-cache",
        "--resume --force",
        "--keep value",
    ],
)
def test_usage_errors(amortize, options):
    amortize("run", write("c.jsonl", pick_one()), *options.split(), status=2)
    assert not Path("runs").exists()


def test_flags_win_over_the_config(amortize):
    write("c.jsonl", pick_one(class_key="k"))
    config = "run", "c.jsonl", "--config", ROOT / "configs/paper-thm3.toml", "--out=out", "--force"
    for flags, scheme, eps in (
        ("", "thm3", 0.3),
        ("--eps 0", "thm3", 0),
        ("--scheme auto", "auto", None),
    ):
        amortize(*config, *flags.split())
        assert (report()["scheme"], report()["settings"].get("eps")) == (scheme, eps)
    amortize("run", "c.jsonl", "--config", ROOT / "configs/overnight.toml", "--out=out", "--force")
    assert report()["settings"]["time_limit"] == 60


@pytest.mark.parametrize(("text", "status"), [("epz = 1", 2), ("seed = 1.5", 2), ("scheme = ", 1)])
def test_a_bad_config_is_named(amortize, text, status):
    Path("my.toml").write_text(text)
    assert "my.toml" in amortize("run", "c.jsonl", "--config", "my.toml", status=status).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"ortools", "highspy", "numba", "numpy", "pyarrow", "torch"}),
        (
            ["run", str(ROOT / "data_samples/synthetic-srl.parquet")],
            {"torch", "pandas", "distributed"},
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "amortize_cli", *arguments]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in lines.splitlines()}
    assert "click" in imported and not imported & unwanted
