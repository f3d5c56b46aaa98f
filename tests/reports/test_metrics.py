import csv
import io
import json

import pytest

from amortize_cli.structures import Tags
from amortize_cli.synthetic import arc_scores, tag_scores
from tests.corpora import pick_one, report, write

SPANS, PLAIN = Tags(["O", "B-X", "I-X"]).text, Tags(["A", "B", "C"]).text
# The answer is label 1, then label 2.
TWO_WORDS = [0, 1, 0, 0, 0, 1]
MIXED = [
    {"objective": TWO_WORDS, "structure": SPANS, "gold": [1, 3]},
    {"objective": TWO_WORDS, "structure": PLAIN, "gold": [1, 3]},
    {"objective": [1, 0], "structure": "tree", "gold": [0]},
    *pick_one(4, gold=[1]),
]


@pytest.mark.parametrize(
    ("make", "words", "metric"),
    [
        (tag_scores, "tags --rules=srl", "Span F1"),
        (tag_scores, "tags --rules=none", "Accuracy"),
        (arc_scores, "arcs", "UAS"),
    ],
)
def test_every_table_names_the_metric(amortize, monkeypatch, make, words, metric):
    monkeypatch.setenv("COLUMNS", "80")
    amortize("import", *words.split(), write("s.jsonl", list(make(12))), "-o", "c.parquet")
    compared = amortize("compare", "c.parquet", "--scheme=thm1", "--eps=0", "--eps=0.3").stdout
    assert max(map(len, compared.splitlines())) <= 80
    shown = {
        format: amortize("report", "--format", format).stdout
        for format in ("markdown", "latex", "html", "csv", "json")
    }
    (first, *_) = json.loads(shown["json"])
    for text in (compared, shown["markdown"], shown["latex"], shown["html"]):
        assert metric in text and f"{first['f1']:.2f}" in text
        assert "F1" not in text.replace(metric, "")
    assert f"Speedup against {metric}" in shown["html"]
    assert first["metric"] == next(csv.DictReader(io.StringIO(shown["csv"])))["metric"] == metric


def test_unlike_metrics_are_never_pooled(amortize, rows):
    printed = amortize("run", write("c.jsonl", MIXED), "--out=out").stdout
    figures = {"F1": 25, "Span F1": 0, "Accuracy": 50, "UAS": 100}
    assert all(f"\n{name}: {figure}.00\n" in printed for name, figure in figures.items())
    for facts in (report(), *rows("report", "out")):
        assert (facts["metric"], facts["f1"], facts["metrics"]) == ("Mixed", None, figures)
    assert "F1 25.00, Span F1 0.00, Accuracy 50.00, UAS 100.00" in amortize("report", "out").stdout
    (line,) = csv.DictReader(io.StringIO(amortize("report", "out", "--format=csv").stdout))
    assert float(line["metric_Accuracy"]) == 50


def test_a_report_of_format_1_is_f1_and_has_a_table_of_its_own(amortize, rows, stored_run):
    stored_run("runs/old")
    stored_run("runs/new", metric="UAS", metrics={"UAS": 1})
    assert {row["run"]: row["metric"] for row in rows("report")} == {
        "runs/old": "F1",
        "runs/new": "UAS",
    }
    text = amortize("report", "--format=markdown").stdout
    assert text.count("| F1 |") == text.count("| UAS |") == 1


@pytest.mark.parametrize(
    ("structure", "columns", "figure"),
    [
        (PLAIN, {"gold": [1, 3], "unscored": [3, 4, 5]}, 100),
        (PLAIN, {"gold": [1]}, 100),
        (PLAIN, {"gold": [1], "gold_missed": 3}, 25),
        (SPANS, {"gold": [2, 5]}, 100),
        (SPANS, {"gold": [1, 5], "gold_missed": 2}, 50),
        (SPANS, {"gold": [1, 4], "unscored": [1, 4]}, 100),
    ],
)
def test_the_other_gold_columns_count_too(amortize, structure, columns, figure):
    row = {"objective": TWO_WORDS, "structure": structure}
    amortize("run", write("c.jsonl", [row, row | columns]), "--out=out")
    assert report()["f1"] == figure
