import csv
import io
import re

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
    assert not re.search(r"(?<!\\)[%$#_~]", source)
    table = [line for line in source.splitlines() if line.endswith("tabularnewline")]
    assert [len(re.findall(r"(?<!\\)&", line)) for line in table] == [8, 8]
