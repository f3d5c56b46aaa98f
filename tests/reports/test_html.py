import re
import sys
from collections import Counter
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli.reports.html import evidence
from amortize_cli.reports.html.sweeps import Sweep, find_sweeps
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
    assert (shown.tags["svg"], shown.tags["tr"]) == (6, 6)
    assert not shown.tags.keys() & {"script", "link", "img", "iframe"}
    assert {value[0] for name, value in shown.attributes if name.endswith(("href", "src"))} == {"#"}
    assert max(Counter(value for name, value in shown.attributes if name == "id").values()) == 1


def test_a_corpus_shows_how_it_repeats_once_and_level_hit_rates_never(
    amortize, page, sweep, corpus
):
    amortize("run", corpus)
    shown = page()
    assert shown.tags["table"] == 2
    once = "by size", "How skewed", "Hit rate along"
    assert [shown.text.count(title) for title in once] == [1, 1, 1]
    assert "A bar runs from the slowest repeat to the fastest" in shown.text


@pytest.fixture
def drawn(monkeypatch):
    """Draw curves of (speedup, F1) with the settings 0, 1, ..., and return the axes."""
    from matplotlib.figure import Figure

    from amortize_cli.reports.html.sweep_charts import Point, trade_off_chart

    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))

    def draw(*curves):
        sweeps = [Sweep("curve", "eps", [*enumerate(points)]) for points in curves]
        trade_off_chart(sweeps, lambda point: Point(*point, True), ("Speedup", "F1"))
        return figures[-1].axes[0]

    return draw


@pytest.mark.parametrize("f1", [0, 79.905, 99.97])
def test_noise_in_f1_does_not_fill_the_axis(drawn, f1):
    low, high = drawn([(1.2, f1), (2.6, f1 + 0.03)]).get_ylim()
    assert high - low == pytest.approx(5) and -1 < low < f1 < f1 + 0.03 < high < 101


def test_names_cover_neither_points_nor_each_other(drawn):
    rng = np.random.default_rng(0)
    curves = [[(x, 80 + rng.normal() / 20) for x in np.sort(rng.uniform(1, 9, 7))] for _ in "abc"]
    axes = drawn(*curves)
    boxes = [name.get_window_extent() for name in axes.texts]
    points = axes.transData.transform(np.concatenate(curves))
    assert len(boxes) >= 12
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert not any(box.contains(*point) for box in boxes for point in points)


def test_points_that_coincide_share_a_name(drawn):
    axes = drawn([(2, 80), (2, 80), (2.001, 80), (9, 70)])
    assert [name.get_text() for name in axes.texts] == ["0\N{EN DASH}2", "3"]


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
    assert re.search("has moved or changed.*1 active variable", page().text, re.DOTALL)


def test_lost_or_damaged_solutions_cost_only_their_curves(page, sweep):
    (sweep / "1-baseline-1/solutions.parquet").unlink()
    (sweep / "2-auto-1/solutions.parquet").write_bytes(b"PAR1")
    shown = page()
    assert "1-baseline-1/solutions.parquet is missing" in shown.text
    assert "2-auto-1/solutions.parquet is damaged" in shown.text
    assert shown.tags["svg"] == 6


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
