import re
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli.reports.html import evidence
from amortize_cli.reports.html.sweeps import find_sweeps
from amortize_cli.reports.results import tabulate
from amortize_cli.reports.runs import find_runs, read_run

pytest.importorskip("matplotlib")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(amortize):
    return lambda: Page(amortize("report", "--format", "html").stdout)


def test_the_page_of_a_sweep_has_every_chart_and_loads_nothing(page, sweep):
    shown = page()
    titles = ["Who answered what", "Hit rate along", "by size", "How skewed", "Speedup against F1"]
    assert [title for title in titles if title not in shown.text] == []
    assert (shown.tags["svg"], shown.tags["tr"]) == (5, 6)
    assert not shown.tags.keys() & {"script", "link", "img", "iframe"}
    assert {value[0] for name, value in shown.attributes if name.endswith(("href", "src"))} == {"#"}
    assert max(Counter(value for name, value in shown.attributes if name == "id").values()) == 1


def test_names_stay_text(amortize, page, write_lines, pick_one):
    name = "<i onclick='x'>é&amp;$a^$\".jsonl"
    amortize("run", write_lines(name, [pick_one([1, 2], id="<script>")]), "--out", "runs/<u>")
    amortize("run", name, "--out", "runs/<s>")
    shown = page()
    assert name in shown.text
    assert "runs/<u>" in shown.text
    assert not shown.tags.keys() & {"script", "u", "s"}
    assert "onclick" not in dict(shown.attributes)


@pytest.mark.parametrize("fate", ["moved", "changed"])
def test_a_corpus_that_is_gone_costs_only_its_sizes(amortize, page, write_lines, pick_one, fate):
    amortize("run", write_lines("c.jsonl", [pick_one([1, 2, 3])] * 3))
    assert "3 variables" in page().text
    Path("c.jsonl").rename("d.jsonl")
    if fate == "changed":
        write_lines("c.jsonl", [pick_one([1, 2])] * 3)
    assert re.search("has moved or changed.*1 variables set to 1", page().text, re.DOTALL)


def test_lost_or_damaged_solutions_cost_only_their_curves(page, sweep):
    (sweep / "1-baseline-1/solutions.parquet").unlink()
    (sweep / "2-auto-1/solutions.parquet").write_bytes(b"PAR1")
    shown = page()
    assert "1-baseline-1/solutions.parquet is missing" in shown.text
    assert "2-auto-1/solutions.parquet is damaged" in shown.text
    assert shown.tags["svg"] == 5


@pytest.mark.parametrize("spoiled", [{"sense": "up"}, {"lower": [5], "upper": [5]}])
def test_a_sweep_without_any_solution_still_gets_a_page(
    amortize, page, write_lines, pick_one, spoiled
):
    corpus = write_lines("c.jsonl", [pick_one([1, 2]) | spoiled] * 2)
    amortize("compare", corpus, "--on-error", "skip", "--scheme", "thm1", "--eps", 0, "--eps", 1)
    shown = page()
    assert shown.tags["tr"] == 4
    assert "by size" not in shown.text


def test_a_sweep_without_gold_or_solver_calls_says_so(amortize, page, write_lines, pick_one):
    corpus = write_lines("c.jsonl", [pick_one([1, 2 + row]) for row in range(5)])
    amortize("cache", "warm", write_lines("earlier.jsonl", [pick_one([0, 1])]))
    amortize("compare", corpus, "--scheme", "most-frequent", "--support", 1, "--support", 9)
    shown = page()
    assert "Speedup against proven answers" in shown.text
    assert "A hollow point never called the solver" in shown.text


def test_the_hit_rate_is_counted_window_by_window(sweep, monkeypatch):
    monkeypatch.setattr("amortize_cli.formats.solutions_reader.BATCH_NUMBERS", 7 * 16)
    run = read_run(sweep / "4-thm1-1")
    sources = np.array(pq.read_table(run.folder / "solutions.parquet")["source"].to_pylist())
    expected = 100 * (sources != "solver").reshape(4, 20).mean(axis=1)
    assert 0 < expected.mean() < 100
    assert evidence.hit_rate(run).percent == pytest.approx(expected)


@pytest.mark.parametrize("limit", [33, 1000])
def test_redundancy_counts_the_first_rows(sweep, corpus, monkeypatch, limit):
    monkeypatch.setattr("amortize_cli.formats.solutions_reader.BATCH_NUMBERS", 160)
    run = read_run(sweep / "1-baseline-1")
    sizes = map(len, pq.read_table(corpus)["objective"].to_pylist()[:limit])
    active = map(tuple, pq.read_table(run.folder / "solutions.parquet")["active"].to_pylist())
    expected = Counter(zip(sizes, active, strict=False))
    found = evidence.solution_counts(run, limit).redundancy
    assert sorted(zip(*found, strict=True)) == sorted(
        (size, n) for (size, _), n in expected.items()
    )


def test_a_curve_joins_only_runs_that_differ_in_one_setting(stored_run, tmp_path):
    stored_run("runs/a", settings={"eps": 0.5})
    stored_run("runs/b", settings={"eps": 0.1})
    stored_run("runs/c", settings={"eps": 0.2, "normalize": True})
    stored_run("runs/d", settings={"eps": 0.3}, cache_entries_at_start=9)
    (section,) = tabulate(find_runs([tmp_path / "runs"]))
    (curve,) = find_sweeps(section.results)
    assert (curve.label, [eps for eps, _ in curve.points]) == ("thm3 over eps", [0.1, 0.5])


def test_without_matplotlib_there_is_a_hint_before_any_work(amortize, corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[plot]" in amortize("compare", corpus, "-o", "page.html", status=1).stderr
    assert not list(Path().iterdir())
