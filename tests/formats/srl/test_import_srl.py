import itertools
import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from amortize_cli.cli.import_ import FAMILY_NAMES
from amortize_cli.formats.srl.constraints import FAMILIES, srl_constraints
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.synthetic import srl_scores

LABELS = ["A0", "A1", "AM-TMP", "O", "R-A0", "C-A1", "R-A2"]
ROW = {
    "id": "s1",
    "predicate": "give",
    "length": 6,
    "candidates": [
        {"start": 3, "end": 6, "scores": {"A0": 2.0, "A1": 1.5, "O": 0.0}},
        {"start": 0, "end": 2, "scores": {"A0": 3.0, "A1": -1.0, "O": 0.0}},
    ],
    "gold": [
        {"start": 0, "end": 2, "label": "ARG0"},
        {"start": 2, "end": 3, "label": "V"},
        {"start": 3, "end": 5, "label": "ARG1"},
    ],
}


def write_lines(rows, name="scores.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.fixture
def imported(amortize):
    def run(scores, *options):
        amortize("import", "srl", scores, *options, "-o", "corpus.parquet", "--force")
        return pq.read_table("corpus.parquet").to_pylist()

    return run


def obeys_the_paper(chosen, spans, legal, families):
    """The constraints in words, with no matrix."""
    arguments = [(span, label) for span, label in zip(spans, chosen, strict=True) if label != "O"]
    words = [word for (start, end), _ in arguments for word in range(start, end)]
    core = [label for label in chosen if label in ("A0", "A1")]
    holds = {
        "one-label": True,
        "overlap": len(words) == len(set(words)),
        "unique": len(core) == len(set(core)),
        "legal": set(core) <= legal,
        "references": all(label[2:] in chosen for label in chosen if label[:2] == "R-"),
        "continuations": all(
            any(other < span and name == label[2:] for other, name in arguments)
            for span, label in arguments
            if label[:2] == "C-"
        ),
    }
    return all(holds[family] for family in families)


def allowed(arrays, assignments):
    shape = len(arrays.lower), assignments.shape[1]
    matrix = sparse.csr_array((arrays.a_data, arrays.a_indices, arrays.a_indptr), shape)
    activity = (matrix @ assignments.T).T
    return ((arrays.lower <= activity) & (activity <= arrays.upper)).all(axis=1).tolist()


@pytest.mark.parametrize("without", [None, *sorted(FAMILIES)])
def test_constraints_match_enumeration_for_spans_in_any_order(without):
    rng = np.random.default_rng(0)
    families = FAMILIES - {without}
    every_span = list(itertools.combinations(range(7), 2))
    for size, legal in itertools.product((1, 2, 3, 3, 4), ({"A0", "A1"}, {"A1"})):
        spans = [every_span[i] for i in rng.choice(len(every_span), size, replace=False)]
        roles = frozenset(role.replace("A", "ARG") for role in legal)
        arrays = srl_constraints(LabelSet(LABELS), spans, roles, families)
        choices = np.array(list(itertools.product(range(len(LABELS)), repeat=size)))
        assignments = np.eye(len(LABELS))[choices].reshape(len(choices), -1)
        assert allowed(arrays, assignments) == [
            obeys_the_paper([LABELS[i] for i in choice], spans, legal, families)
            for choice in choices
        ]


@pytest.mark.parametrize(("without", "several"), [(None, False), ("one-label", True)])
def test_several_labels_need_one_label_switched_off(without, several):
    arrays = srl_constraints(LabelSet(["A0", "A1", "O"]), [(0, 1)], None, FAMILIES - {without})
    assignments = np.array([[1, 1, 0], [1, 0, 1], [0, 0, 0], [0, 0, 1]])
    assert allowed(arrays, assignments) == [several, False, False, True]


def obeys_the_verb(chosen, spans, position):
    """C-V follows the verb, which is at `position`, or else wherever a candidate takes V."""
    verbs = [span for span, label in zip(spans, chosen, strict=True) if label == "V"]
    return all(
        any(verb < span for verb in verbs)
        or (not verbs if position is None else span[0] > position)
        for span, label in zip(spans, chosen, strict=True)
        if label == "C-V"
    )


@pytest.mark.parametrize("position", [None, 0, 2, 3, 6])
@pytest.mark.parametrize("labels", [["C-V", "O", "R-V"], ["C-V", "O", "R-V", "V"]])
def test_the_verb_need_not_be_a_candidate(labels, position):
    """C-V and R-V once needed a candidate labelled V, so without one they were never chosen."""
    spans = [(4, 5), (0, 1), (2, 4), (5, 6)]
    arrays = srl_constraints(LabelSet(labels), spans, position=position)
    choices = np.array(list(itertools.product(range(len(labels)), repeat=len(spans))))
    assert allowed(arrays, np.eye(len(labels))[choices].reshape(len(choices), -1)) == [
        obeys_the_verb([labels[i] for i in choice], spans, position) for choice in choices
    ]


def test_a_continued_verb_is_chosen_and_exported_but_not_scored(amortize, imported):
    subject = {"start": 0, "end": 1, "scores": {"O": 0, "C-V": 9, "ARG0": 1}}
    particle = {"start": 3, "end": 4, "scores": {"O": 0, "C-V": 3, "ARG1": 1}}
    gold = [(0, "ARG0"), (1, "V"), (3, "C-V")]
    row = {
        "words": ["She", "gave", "it", "up"],
        "position": 1,
        "candidates": [subject, particle],
        "gold": [{"start": at, "end": at + 1, "label": label} for at, label in gold],
    }
    imported(write_lines([row]))
    amortize("run", "corpus.parquet", "--out", "run")
    assert json.loads(Path("run/report.json").read_text())["f1"] == 100
    spans = json.loads(amortize("export", "spans", "run", "scores.jsonl").stdout)["arguments"]
    assert [(span["label"], span["text"]) for span in spans] == [("ARG0", "She"), ("C-V", "up")]
    amortize("export", "conll", "run", "scores.jsonl", "-o", "predicted", "--gold", "gold")
    for name in ("predicted", "gold"):
        assert Path(name).read_text().split()[1::2] == ["(ARG0*)", "(V*)", "*", "(C-V*)"]


def test_every_family_has_an_option():
    assert set(FAMILY_NAMES) == FAMILIES


@pytest.mark.parametrize(
    "labels",
    [
        ["ARG0", "ARG1", "ARGM-TMP", "NULL", "R-ARG0", "C-ARG1", "R-ARG2"],
        ["a0", "Arg1", "am-tmp", "_", "r-ARG0", "c-a1", "r-a2"],
    ],
)
def test_spellings_give_the_same_constraints(labels):
    situation = [(0, 2), (1, 3), (4, 5)], frozenset({"ARG1"})
    expected = srl_constraints(LabelSet(LABELS), *situation)
    np.testing.assert_equal(srl_constraints(LabelSet(labels), *situation), expected)


def test_a_row_becomes_a_named_program_with_gold(imported):
    (row,) = imported(write_lines([ROW]))
    assert (row["id"], row["class_key"]) == ("s1", "give/2")
    assert row["names"] == ["A0[3:6]", "A1[3:6]", "O[3:6]", "A0[0:2]", "A1[0:2]", "O[0:2]"]
    assert row["objective"] == [2, 1.5, 0, 3, -1, 0]
    assert (row["gold"], row["gold_missed"], row["unscored"]) == ([2, 3], 1, [2, 5])


@pytest.mark.parametrize(
    ("options", "answer"),
    [([], ["A1[3:6]", "A0[0:2]"]), (["--without", "unique"], ["A0[3:6]", "A0[0:2]"])],
)
def test_a_run_answers_in_labelled_spans(amortize, imported, options, answer):
    imported(write_lines([ROW, {**ROW, "candidates": []}]), *options)
    amortize("run", "corpus.parquet", "--out", "run")
    assert pq.read_table("run/solutions.parquet")["active_names"].to_pylist() == [answer, []]


def test_softmax_keeps_a_label_without_a_score_ruled_out(imported):
    candidates = [
        {"start": 0, "end": 1, "scores": {"A0": 1000 + np.log(3), "O": 1000}},
        {"start": 1, "end": 2, "scores": {"A0": -np.inf, "A1": 0, "O": 0}},
    ]
    (row,) = imported(write_lines([{"candidates": candidates}]), "--softmax")
    pq.write_table(pa.table({"candidates": [candidates]}), "structs.parquet")
    assert imported("structs.parquet", "--softmax") == [row]
    assert row["objective"] == pytest.approx([0.75, -np.inf, 0.25, -np.inf, 0.5, 0.5])
    assert row["id"] == 0
    assert "gold" not in row


def test_inclusive_ends_and_a_named_null_label(imported):
    row = {"starts": [0, 2], "ends": [0, 3], "scores": [[1, 0], [2, 0]]}
    options = "--inclusive-ends", "--labels", "A0,no-role", "--null-label", "no-role"
    (program,) = imported(write_lines([row]), *options)
    assert program["names"] == ["A0[0:1]", "no-role[0:1]", "A0[2:4]", "no-role[2:4]"]


@pytest.mark.parametrize(
    ("core_roles", "limits"),
    [(None, [1, 1]), ([], [1, 1]), (["ARG1"], [0, 1]), (["a0"], [1, 0]), ([1, 2], [0, 1])],
)
def test_core_roles(imported, core_roles, limits):
    (row,) = imported(write_lines([{**ROW, "core_roles": core_roles}]))
    assert row["upper"][-2:] == limits


def in_columns(row, labels):
    candidates, gold = row["candidates"], row["gold"]
    return {
        **{name: row[name] for name in ("id", "predicate", "position", "core_roles")},
        "starts": [c["start"] for c in candidates],
        "ends": [c["end"] for c in candidates],
        "scores": [c["scores"][label] for c in candidates for label in labels],
        **{f"gold_{key}s": [g[key] for g in gold] for key in ("start", "end", "label")},
    }


def test_every_layout_and_writer_gives_one_corpus(imported):
    rows = list(srl_scores(40))
    expected = imported(write_lines(rows))
    labels = sorted(rows[0]["candidates"][0]["scores"])
    flat = [in_columns(row, labels) for row in rows]
    Path("labels.json").write_text(json.dumps(labels))
    Path("labels.txt").write_text("\r\n".join(labels), "utf-8-sig")

    assert imported(write_lines({**row, "labels": labels} for row in flat)) == expected
    assert imported(write_lines(flat), "--labels", "labels.txt") == expected
    shouted = [json.dumps({key.upper(): value for key, value in row.items()}) for row in rows]
    Path("windows.jsonl").write_bytes("\r\n\r\n".join(shouted).encode("utf-8-sig"))
    assert imported("windows.jsonl") == expected

    table = pa.Table.from_pylist(flat, metadata={"labels": json.dumps(labels)})
    pq.write_table(table, "flat.parquet", row_group_size=7)
    pq.write_table(pa.Table.from_pylist(rows), "nested.parquet")
    for source, options in (("flat.parquet", ["--labels", "labels.json"]), ("nested.parquet", [])):
        assert imported(source) == expected
        pd.read_parquet(source).to_parquet("pandas.parquet")
        pl.read_parquet(source).write_parquet("polars.parquet")
        duckdb.sql(f"copy (from '{Path(source).resolve()}') to '{Path('duck.parquet').resolve()}'")
        for name in ("pandas.parquet", "polars.parquet", "duck.parquet"):
            assert imported(name, *options) == expected


def candidate(start=0, end=1, **scores):
    return {"candidates": [{"start": start, "end": end, "scores": scores or {"A0": 1, "O": 0}}]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (candidate(2, 2), "--inclusive-ends"),
        (candidate(-1, 2), "whole number"),
        (candidate(0.5, 2), "whole number"),
        (candidate(2, 7), "past the 6 words"),
        (candidate(A0=np.nan, O=0), "candidate 0 for A0 is null or NaN"),
        (candidate(A0=None, O=0), "candidate 0 for A0 is null or NaN"),
        (candidate(A0=np.inf, O=0), "candidate 0 for A0 is inf"),
        (candidate(A0="high", O=0), "holds text"),
        (candidate(A0=1, ARG0=2, O=0), "A0 and ARG0, which are one role"),
        (candidate(A0=1), "no score for the null label O"),
        (candidate(A0=-np.inf, O=-np.inf), "every score of candidate 0"),
        ({"candidates": ROW["candidates"] * 2}, "twice"),
        ({"candidates": [{"start": 0, "scores": {"O": 0}}]}, "no `end`"),
        ({"candidates": [{"start": 0, "end": 1, "scores": [1, 2, 3]}]}, "--labels"),
        ({"candidates": None}, "`candidates` is missing"),
        ({"candidates": "none"}, "make it a list"),
        ({"core_roles": ["agent"]}, "such as A0"),
        ({"core_roles": ["A0", "Arg1-PPT"]}, "such as A0"),
        ({"id": "\ud83d"}, "half of a character"),
        ({"position": 6}, "position 6"),
        ({"gold": None}, "distort F1"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_lost(amortize, tmp_path, change, message):
    Path("corpus.parquet").write_text("old")
    scores = write_lines([ROW, {**ROW, **change}])
    arguments = "import", "srl", scores, "--softmax", "-o", "corpus.parquet", "--force"
    (line,) = amortize(*arguments, status=1).stderr.splitlines()
    assert "scores.jsonl, line 2" in line
    assert message in line
    assert Path("corpus.parquet").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "no rows"),
        ("id,start,end\n", [], "line 1: not JSON"),
        (json.dumps([ROW]), [], "one JSON object a line"),
        ('{"id": 1}', [], "has no scores"),
        (json.dumps(candidate(A0=1, A1=2)), [], "--null-label"),
        (json.dumps(candidate(**{"B-A0": 1, "O": 0})), [], "import tags"),
        (json.dumps(ROW), ["--null-label", "none"], "not among the labels"),
        (json.dumps(ROW), ["--labels", "A0,ARG0,O"], "are one role"),
        (json.dumps(ROW), ["--labels", "A0,O"], "not in the list of labels"),
        (json.dumps(ROW), ["--labels", "absent.txt"], "neither a list"),
        ('{"starts": [0], "ends": [1], "scores": [1, 2, 3]}', ["--labels", "A0,O"], "2 labels"),
        (
            json.dumps(ROW | {"gold": [{"start": 0, "end": 1, "label": "0"}]}),
            [],
            "spell them alike",
        ),
        ("PAR1 and no more", [], "cannot be read as Parquet"),
    ],
)
def test_a_bad_table_is_explained(amortize, text, options, message):
    Path("scores").write_text(text)
    assert message in amortize("import", "srl", "scores", *options, "-o", "out", status=1).stderr


def write_scores(name, rows):
    if name.endswith(".jsonl"):
        return write_lines(rows, name)
    pq.write_table(pa.Table.from_struct_array(pa.array(rows)), Path(name).absolute())
    return name


def within(column, **extra):
    return {column: [entry | extra for entry in ROW[column]]}


@pytest.mark.parametrize("name", ["scores.jsonl", "scores.parquet"])
@pytest.mark.parametrize(
    ("change", "column"),
    [
        *(
            ({column: ["A0"]}, column)
            for column in ("coreRoles", "core-roles", "core_role", "legal_roles", "required")
        ),
        ({"postion": 2}, "postion"),
        ({"Gold": ROW["gold"]}, "Gold"),
        (within("candidates", allowed_labels=["A0"]), "candidates.allowed_labels"),
        (within("candidates", Start=1), "candidates.Start"),
        (within("gold", lable="A1"), "gold.lable"),
    ],
)
def test_a_name_that_would_change_the_program_is_refused(amortize, name, change, column):
    scores = write_scores(name, [ROW, ROW | change])
    (line,) = amortize("import", "srl", scores, "-o", "out", status=1).stderr.splitlines()
    assert name in line and f"column '{column}'" in line and "--keep" not in line
    assert not Path("out").exists()


@pytest.mark.parametrize("key", ["length", "start", "A0", "label"])
def test_a_key_that_is_written_twice_is_refused(amortize, key):
    Path("scores").write_text(json.dumps(ROW).replace(f'"{key}":', f'"{key}": 1, "{key}":', 1))
    message = amortize("import", "srl", "scores", "-o", "out", status=1).stderr
    assert f"line 1, column '{key}': appears twice" in message


@pytest.mark.parametrize("name", ["scores.jsonl", "scores.parquet"])
def test_notes_are_named_once(imported, caplog, name):
    notes = ["sentence", "label", "sense", "score", "predicate_id", "n_words", "fold", "scores"]
    row = ROW | dict.fromkeys(notes, "x") | within("candidates", text="x") | within("gold", head=1)
    assert imported(write_scores(name, [row] * 3)) == imported(write_scores(name, [ROW] * 3))
    for note in (*notes, "candidates.text", "gold.head"):
        assert caplog.text.count(repr(note)) == 1


@pytest.mark.parametrize("name", ["v1:scores.jsonl", "v1:scores.parquet"])
def test_a_colon_in_a_relative_path_is_no_uri(amortize, imported, name):
    imported(write_scores(name, [ROW]))
    Path("corpus.parquet").rename("v1:corpus.parquet")
    amortize("run", "v1:corpus.parquet", "--out", "v1:run")
    arguments = json.loads(amortize("export", "spans", "v1:run", name).stdout)["arguments"]
    assert [argument["label"] for argument in arguments] == ["A0", "A1"]


def test_too_many_candidates_are_refused(amortize):
    count = 5000
    row = {"starts": [0] * count, "ends": list(range(1, count + 1)), "scores": [0] * 2 * count}
    result = amortize("import", "srl", write_lines([row]), "--labels", "A0,O", "-o", "c", status=1)
    assert "5,000 candidates pass the limit" in result.stderr


def test_outputs_are_protected(amortize):
    scores = write_lines([ROW], "scores")
    amortize("import", "srl", scores, "-o", "corpus.parquet")
    assert "--force" in amortize("import", "srl", scores, "-o", "corpus.parquet", status=1).stderr
    assert "an input" in amortize("import", "srl", scores, "-o", scores, "--force", status=2).stderr
    assert "Parquet" in amortize("import", "srl", scores, "-o", "corpus.jsonl", status=2).stderr


def test_help_needs_no_heavy_library():
    code = "import sys, amortize_cli.cli.import_, amortize_cli.cli.export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "highspy", "scipy"} & set(loaded)


def test_real_scores_give_the_reference_corpus_and_f1(amortize, imported, shared):
    imported(shared / "corpora/srl-test.scores.parquet", "--softmax")
    reference = pq.read_table(shared / "corpora/srl-test.parquet")
    ours = pq.read_table("corpus.parquet")
    for column in set(reference.column_names) - {"objective"}:
        assert ours[column].equals(reference[column])
    amortize("run", "corpus.parquet", "--out", "run")
    assert round(json.loads(Path("run/report.json").read_text())["f1"], 1) == 79.9


def test_other_parquet_files_get_the_missing_column_named(amortize, shared):
    files = sorted((shared / "data/parquet-lists").glob("*.parquet"))
    assert files
    for file in files:
        assert "no column `starts`" in amortize("import", "srl", file, "-o", "c", status=1).stderr
