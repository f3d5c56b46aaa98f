import json
from pathlib import Path
from statistics import fmean

import pytest

from amortize_cli.reports.compare import compare
from amortize_cli.reports.compare_settings import expand
from amortize_cli.reports.runs import find_runs
from amortize_cli.runs.options import RunOptions
from amortize_cli.runs.run import warm_cache
from amortize_cli.synthetic import srl_corpus

CONFIGS = Path(__file__).parents[2] / "configs"
TABLE_3 = [
    "baseline",
    "thm1",
    "thm2",
    "thm3",
    "most-frequent (support 50)",
    "top-k (k 10, support 50)",
    "thm1 (eps 0.3)",
    "thm3 (eps 0.3)",
]


@pytest.fixture
def tiny(write_lines, pick_one):
    return write_lines("tiny.jsonl", [pick_one([1, row], class_key="k") for row in range(2, 5)])


@pytest.fixture
def algorithms(rows, tiny):
    return lambda *words: [row["algorithm"] for row in rows("compare", tiny, *words)]


def test_the_default_is_table_3_and_auto(algorithms):
    assert algorithms() == [*TABLE_3[:4], "auto", *TABLE_3[4:]]


def test_each_option_goes_to_the_schemes_that_take_it(algorithms):
    words = "--scheme top-k --scheme thm2 --scheme thm1 --scheme thm1 --eps 0.1 --eps 0.2"
    assert algorithms(*words.split(), "--support", 2, "--top-k", 3, "--normalize") == [
        "baseline",
        "thm2 (normalized)",
        "top-k (k 3, support 2)",
        "thm1 (eps 0.1, normalized)",
        "thm1 (eps 0.2, normalized)",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--scheme auto --eps 0", "--eps applies to thm1, thm3"),
        ("--scheme thm1 --support 5", "--support applies to"),
        ("--scheme auto --normalize", "--normalize applies to"),
        ("--eps -1", "--eps must be"),
        ("--top-k 0", "--top-k must be"),
        ("--repeats 0", "--repeats"),
        ("--scheme baseline --no-baseline", "contradicts"),
        ("--cache c --no-cache", "contradict"),
    ],
)
def test_bad_usage_stops_before_any_run(amortize, tiny, words, message):
    assert message in amortize("compare", tiny, *words.split(), status=2).stderr
    assert not Path("runs").exists()


def test_every_setting_starts_from_the_same_cache_and_leaves_it(amortize, rows, corpus):
    def cache():
        return {path: path.read_bytes() for path in Path(".amortize-cache").iterdir()}

    srl_corpus(Path("earlier.parquet"), 80, seed=1)
    amortize("cache", "warm", "earlier.parquet")
    before = cache()
    _, *compared = rows("compare", corpus, "--scheme", "thm3", "--scheme", "thm1", "--repeats", 2)
    assert cache() == before
    for row in compared:
        amortize(
            "run", corpus, "--scheme", row["scheme"], "--read-only-cache", "--out", row["scheme"]
        )
        (alone,) = rows("report", row["scheme"])
        assert row["solver_calls"] == alone["solver_calls"] > 0
        assert row["cache_entries_at_start"] == alone["cache_entries_at_start"] > 0


def test_a_cache_that_does_not_exist_is_not_created(amortize, tiny):
    result = amortize("compare", tiny, "--scheme", "thm1", "--cache", "absent")
    assert "no cache at absent" in result.stderr
    assert {path.name for path in Path().iterdir()} == {tiny, "runs"}


def test_what_another_run_caches_meanwhile_reaches_no_setting(corpus, tmp_path):
    shared = RunOptions((corpus,), cache=tmp_path / "cache", out=tmp_path / "out")
    folder = compare(shared, expand(["thm1"]), 1, say=lambda text: warm_cache(shared))
    assert any(shared.cache.iterdir())
    assert [run.cache_entries_at_start for run in find_runs([folder])] == [0, 0]


def test_repeats_are_averaged_against_the_comparisons_own_baseline(amortize, rows, sweep, corpus):
    def seconds(pattern):
        paths = sweep.glob(f"{pattern}/report.json")
        return fmean(json.loads(path.read_text())["inference_seconds"] for path in paths)

    amortize("run", corpus, "--scheme", "baseline")
    baseline, auto, *_ = found = rows("report")
    assert [row["repeats"] for row in found] == [2, 2, 2, 2, 2, 1]
    assert auto["clock_speedup"] == pytest.approx(seconds("*-baseline-*") / seconds("*-auto-*"))
    assert (auto["f1"], auto["clock_speedup_estimated"]) == (baseline["f1"], False)


def test_report_shows_later_what_compare_showed(amortize, tiny):
    result = amortize("compare", tiny, "--scheme", "auto", "--repeats", 2)
    assert result.stdout == amortize("report").stdout
    order = [line.split()[1] for line in result.stderr.splitlines() if line.startswith("[")]
    assert order == ["baseline", "auto", "baseline", "auto"]


def test_the_baseline_can_be_switched_off(algorithms):
    assert algorithms("--scheme", "auto", "--no-baseline") == ["auto"]


def test_the_table_3_config_gives_the_papers_rows(algorithms):
    found = algorithms("--config", CONFIGS / "compare-table3.toml", "--repeats", 1)
    assert [name.replace(", by key", "").removesuffix(" (by key)") for name in found] == TABLE_3


def test_flags_win_over_a_config(algorithms):
    config = "--config", CONFIGS / "compare-eps-sweep.toml"
    assert len(algorithms(*config)) == 11
    assert algorithms(*config, "--eps", 2) == ["baseline", "thm1 (eps 2)", "thm3 (eps 2)"]
    assert algorithms(*config, "--scheme", "thm2") == ["baseline", "thm2"]


def test_a_bad_row_gets_one_line_and_leaves_no_run(amortize, write_lines, pick_one):
    corpus = write_lines("c.jsonl", [pick_one([1, 2]), pick_one([1, None], id="second")])
    (line,) = amortize("compare", corpus, "--quiet", status=1).stderr.splitlines()
    assert "c.jsonl, line 2 (id 'second'): column 'objective'" in line
    assert not list(Path("runs").iterdir())


def test_nothing_is_overwritten(amortize, tiny):
    Path("used").mkdir()
    Path("used/table.md").write_text("mine")
    assert "new or empty" in amortize("compare", tiny, "--out", "used", status=1).stderr
    assert "--force" in amortize("compare", tiny, "-o", "used/table.md", status=1).stderr
    assert [path.read_text() for path in Path("used").iterdir()] == ["mine"]
    assert not Path("runs").exists()


def test_an_interrupted_comparison_keeps_its_finished_runs(corpus, tmp_path):
    def interrupt_the_second(text):
        if text.startswith("[2/"):
            raise KeyboardInterrupt

    shared = RunOptions((corpus,), cache=None, out=tmp_path / "out")
    with pytest.raises(KeyboardInterrupt, match="amortize report"):
        compare(shared, expand(["thm1"]), 1, interrupt_the_second)
    assert [run.scheme for run in find_runs([shared.out])] == ["baseline"]
