import csv
import io
import re
from pathlib import Path

import pytest

from amortize_cli.reports.cells import percent

AWKWARD = "=1+1 <b>&|_50%_ $x$ {#}\\\n.parquet"


@pytest.fixture
def awkward(stored_run):
    stored_run("runs/a", corpus={"files": [f"/data/{AWKWARD}"]}, sources={"a|b&c": 2000})


@pytest.mark.parametrize("width", [80, 100, 120, 160])
def test_the_table_fits_the_terminal_and_loses_nothing(amortize, stored_run, monkeypatch, width):
    sources = {"relaxation": 900, "compiled": 500, "simplex": 300, "top-k": 200, "solver": 100}
    settings = {"eps": None, "top_k": 10, "support": 50, "classes": "key"}
    stored_run("runs/a", scheme="top-k", settings=settings, sources=sources)
    stored_run("runs/b")
    monkeypatch.setenv("COLUMNS", str(width))
    table = amortize("report").stdout
    assert max(map(len, table.splitlines())) <= width
    for text in ("relaxation 45.0%", "solver 5.0%", "k 10", "support 50", "by key", "eps 0.3"):
        assert text in table


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [percent(part, 100_000) for part in (0, 1, 50_000, 99_999, 100_000)]
    assert shares == ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]


def test_a_line_break_in_a_name_is_spelled_out(amortize, awkward):
    assert "\\n.parquet" in amortize("report").stdout.splitlines()[0]


def test_csv_holds_the_numbers_of_json(amortize, rows, sweep):
    table = list(csv.DictReader(io.StringIO(amortize("report", "--format", "csv").stdout)))
    for line, row in zip(table, rows("report"), strict=True):
        assert line["algorithm"] == row["algorithm"]
        assert float(line["clock_speedup"]) == row["clock_speedup"]
        assert int(line["source_solver"]) == row["sources"].get("solver", 0)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_csv_holds_no_formula(amortize, rows, stored_run, name):
    stored_run("runs/a", corpus={"files": [name]})
    (line,) = csv.DictReader(io.StringIO(amortize("report", "--format", "csv").stdout))
    assert line["corpus"] == f"'{name}"
    assert rows("report")[0]["corpus"] == name


def test_markdown_keeps_names_as_text(amortize, awkward):
    title, _, *table = amortize("report", "--format", "markdown").stdout.splitlines()[:5]
    assert title.startswith(r"### =1+1 &lt;b&gt;&amp;\|\_50%\_ \$x\$ {\#}\\\\n.parquet")
    assert [len(re.findall(r"(?<!\\)\|", line)) for line in table] == [10, 10, 10]


def test_latex_keeps_names_as_text(amortize, awkward):
    source = amortize("report", "--format", "latex").stdout
    assert r"=1+1 \textless{}b\textgreater{}\&\textbar{}\_50\%\_ \$x\$ \{\#\}" in source
    assert not re.search(r"(?<!\\)[%$#_~]", re.sub(r"(?m)^% ", "", source))
    table = [line for line in source.splitlines() if line.endswith("tabularnewline")]
    assert [len(re.findall(r"(?<!\\)&", line)) for line in table] == [8, 8]


def test_latex_has_labels_and_keeps_hashes_and_folders_out_of_captions(amortize, stored_run):
    stored_run("runs/first", corpus={"files": ["/data/Dev Set.parquet"], "hash": "abcdef12"})
    stored_run("runs/second", corpus={"files": ["/data/Dev Set.parquet"], "hash": "abcdef12"})
    stored_run("runs/third", corpus={"files": ["/old/dev_set.parquet"], "hash": "12345678"})
    source = amortize("report", "--format", "latex").stdout
    assert re.findall(r"\\label{(.*)}", source) == ["tab:dev-set", "tab:dev-set:2"]
    assert "% {[}2{]} is runs/second" in source
    printed = re.sub(r"(?m)^%.*", "", source)
    assert r"\caption{Inference on Dev Set." in printed
    assert not re.search("runs/|/data|abcdef|parquet|scheme baseline", printed)


def test_repeats_show_the_spread_of_the_clock(amortize, rows, stored_run, monkeypatch):
    settings = {"eps": None, "top_k": 10, "support": 50, "classes": "key"}
    for number, (theirs, ours) in enumerate([(9, 2), (10, 5), (11, 5)]):
        stored_run(f"runs/c/1-{number}", scheme="baseline", inference_seconds=theirs)
        stored_run(f"runs/c/2-{number}", scheme="top-k", settings=settings, inference_seconds=ours)
    Path("runs/c/comparison.json").write_text("{}")
    _, row = rows("report")
    assert [row[f"clock_speedup{end}"] for end in ("_low", "", "_high")] == [2, 2.5, 5]
    for format in ("table", "markdown", "latex"):
        text = amortize("report", "--format", format).stdout.replace(r"\\\tiny", " ")
        assert "2.50 (2.00-5.00)" in text and "1.00 (0.91-1.11)" in text
    assert rows("report", "runs/c/2-0")[0]["clock_speedup_low"] is None
    monkeypatch.setenv("COLUMNS", "80")
    table = amortize("report").stdout
    assert max(map(len, table.splitlines())) <= 80 and "(2.00-5.00)" in table
