import json
from pathlib import Path

import pytest


def argument(start, end, label):
    return {"start": start, "end": end, "label": label}


def sure(start, end, label):
    return {"start": start, "end": end, "scores": {label: 5, "O": 0}}


SENTENCE = {"sentence_id": 1, "words": ["Prices", "rose", ",", "traders", "said", "."]}
ROWS = [
    {
        **SENTENCE,
        "id": "said",
        "predicate": "say",
        "position": 4,
        "candidates": [sure(3, 4, "ARG0"), sure(0, 2, "ARG1")],
        "gold": [argument(0, 2, "A1"), argument(3, 4, "A0"), argument(5, 6, "C-A1")],
    },
    {
        **SENTENCE,
        "id": "rose",
        "predicate": "rise",
        "position": 1,
        "candidates": [sure(0, 1, "ARG1"), sure(2, 3, "O")],
        "gold": [argument(0, 1, "A1")],
    },
    {"id": "go", "position": 0, "candidates": [sure(1, 4, "ARGM-TMP")], "gold": []},
]


def write_lines(rows, name="scores.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.fixture
def solve(amortize):
    def run(rows, *options):
        amortize("import", "srl", write_lines(rows), *options, "-o", "corpus.parquet")
        amortize("run", "corpus.parquet", "--out", "run")

    return run


def read_props(name):
    return Path(name).read_text().replace("\t", " ").split("\n")


def test_props_have_a_column_for_each_verb_from_left_to_right(amortize, solve):
    solve(ROWS)
    amortize("export", "conll", "run", "scores.jsonl", "-o", "predicted", "--gold", "gold")
    first = ["- (ARG1*) (ARG1*", "rise (V*) *)", "- * *", "- * (ARG0*)", "say * (V*)"]
    assert read_props("predicted") == [
        *first,
        *("- * *", ""),
        *("verb (V*)", "- (ARGM-TMP*", "- *", "- *)", "", ""),
    ]
    assert read_props("gold") == [
        *first,
        *("- * (C-ARG1*)", ""),
        *("verb (V*)", "- *", "- *", "- *", "", ""),
    ]


def test_props_in_the_2005_spelling(amortize, solve):
    solve(ROWS[2:])
    amortize("export", "conll", "run", "scores.jsonl", "-o", "predicted", "--spelling", "A0")
    assert read_props("predicted")[1] == "- (AM-TMP*"


def test_spans_come_left_to_right_with_their_text(amortize, solve):
    solve(ROWS)
    lines = amortize("export", "spans", "run", "scores.jsonl").stdout.splitlines()
    assert len(lines) == 3
    assert json.loads(lines[0]) == {
        "id": "said",
        "sentence_id": 1,
        "predicate": "say",
        "position": 4,
        "status": "optimal",
        "arguments": [
            {"label": "ARG1", "start": 0, "end": 2, "text": "Prices rose"},
            {"label": "ARG0", "start": 3, "end": 4, "text": "traders"},
        ],
    }


def test_import_options_are_remembered_or_given_again(amortize, solve):
    options = "--labels", "A0,nothing", "--null-label", "nothing", "--inclusive-ends"
    solve([{"starts": [2, 0], "ends": [2, 1], "scores": [3, 0, 0, 1]}], *options)
    remembered = amortize("export", "spans", "run", "scores.jsonl").stdout
    assert json.loads(remembered)["arguments"] == [argument(2, 2, "A0")]
    Path("corpus.parquet").unlink()
    assert "--labels" in amortize("export", "spans", "run", "scores.jsonl", status=1).stderr
    assert amortize("export", "spans", "run", "scores.jsonl", *options).stdout == remembered


def test_an_infeasible_predicate_has_no_arguments(amortize, solve):
    impossible = {"start": 1, "end": 2, "scores": {"R-A0": 1, "O": float("-inf")}}
    solve(
        [{"position": 0, "candidates": [impossible]}], "--without", "unique", "--without", "legal"
    )
    record = json.loads(amortize("export", "spans", "run", "scores.jsonl").stdout)
    assert (record["status"], record["arguments"]) == ("infeasible", None)
    amortize("export", "conll", "run", "scores.jsonl", "-o", "predicted")
    assert read_props("predicted")[:2] == ["verb (V*)", "- *"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:2], "3 answers but other.jsonl has 2 rows"),
        (ROWS[::-1], "line 1: the id is go, but said in the run"),
        ([*ROWS[:2], {**ROWS[2], "candidates": [sure(1, 3, "ARG0")]}], "other candidates"),
        ([*ROWS[:2], {**ROWS[2], "position": None}], "need `position`"),
        ([*ROWS[:2], {**ROWS[2], "gold": None}], "drop --gold"),
        ([*ROWS[:2], {**ROWS[2], "gold": [argument(1, 3, "A0"), argument(2, 4, "A1")]}], "overlap"),
    ],
)
def test_a_failed_export_changes_neither_file(amortize, solve, rows, message):
    solve(ROWS)
    Path("predicted").write_text("old")
    outputs = "-o", "predicted", "--gold", "gold", "--force"
    result = amortize(
        "export", "conll", "run", write_lines(rows, "other.jsonl"), *outputs, status=1
    )
    assert message in result.stderr
    assert Path("predicted").read_text() == "old"
    assert not Path("gold").exists()


def test_outputs_are_protected(amortize, solve):
    solve(ROWS)
    export = "export", "conll", "run", "scores.jsonl", "-o"
    Path("gold").write_text("old")
    assert "--force" in amortize(*export, "new", "--gold", "gold", status=1).stderr
    assert "name two" in amortize(*export, "new", "--gold", "new", status=2).stderr
    assert "an input" in amortize(*export, "scores.jsonl", "--force", status=2).stderr
    assert not Path("new").exists()


def test_a_folder_without_a_run(amortize):
    result = amortize("export", "spans", ".", write_lines(ROWS), status=1)
    assert "no solutions.parquet" in result.stderr


def phrases(name):
    found = set()
    for number, sentence in enumerate(Path(name).read_text().split("\n\n")):
        for word, line in enumerate(sentence.splitlines()):
            _, tag = line.split()
            if tag.startswith("("):
                opened = number, word, tag[1 : tag.index("*")]
            if tag.endswith(")") and opened[2] != "V":
                found.add((*opened, word))
    return found


def test_real_props_hold_the_f1_of_the_report(amortize, shared):
    """This corpus has no names and was not made by `import`, so indices alone must do."""
    amortize("run", shared / "corpora/srl-test.parquet", "--out", "run")
    scores = shared / "corpora/srl-test.scores.parquet"
    amortize("export", "conll", "run", scores, "-o", "predicted", "--gold", "gold")
    predicted, gold = phrases("predicted"), phrases("gold")
    f1 = 200 * len(predicted & gold) / (len(predicted) + len(gold))
    assert f1 == pytest.approx(json.loads(Path("run/report.json").read_text())["f1"], abs=0.01)
