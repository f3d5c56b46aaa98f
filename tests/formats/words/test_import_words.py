import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import softmax

from amortize_cli.structures import Tags, Tree
from amortize_cli.synthetic import TAG_LABELS, arc_scores, tag_scores
from tests.corpora import report, solutions, write

LABELS = ["O", "B-PER", "I-PER"]
LISTED = "--labels=" + ",".join(LABELS)
TAGGED = {"words": ["Ada", "wrote"], "gold": ["B-PER", "O"], "scores": [[1, 2, 3], [6, 5, 4]]}
PARSED = {"words": ["Ada", "wrote"], "gold": [2, 0], "scores": [[1, 9, 3], [6, 5, 9]]}
FILES = pytest.mark.parametrize("name", ["scores.jsonl", "scores.parquet"])


@FILES
def test_a_corpus_of_tags_has_no_matrix(imported, name):
    rows = [TAGGED, {"gold": ["O"], "scores": [[7, 8, 9]]}, {"gold": [], "scores": []}]
    assert imported("tags", rows, LISTED, name=name) == {
        "id": [0, 1, 2],
        "class_key": ["2", "1", "0"],
        "objective": [[1, 2, 3, 6, 5, 4], [7, 8, 9], []],
        "structure": [Tags(LABELS, "bio").text] * 3,
        "gold": [[1, 3], [0], []],
    }
    assert pa.types.is_dictionary(pq.read_schema("corpus.parquet").field("structure").type)


@FILES
@pytest.mark.parametrize("own", [None, np.nan, np.inf, -np.inf, 1e30])
def test_a_words_score_for_itself_is_ignored(imported, name, own):
    rows = [PARSED | {"id": "a", "predicate": "write", "scores": [[1, own, 3], [6, 5, own]]}]
    assert imported("arcs", rows, "--many-roots", name=name) == {
        "id": ["a"],
        "class_key": ["write/2"],
        "objective": [[1, 0, 3, 6, 5, 0]],
        "structure": [Tree(many_roots=True).text],
        "gold": [[2, 3]],
    }
    (a, b), (c, d) = softmax([[1, 3], [6, 5]], axis=1)
    (objective,) = imported("arcs", rows, "--softmax", name=name)["objective"]
    assert objective == pytest.approx([a, 0, b, c, d, 0])


def test_softmax_leaves_a_label_ruled_out(imported):
    rows = [{"scores": [[0, -np.inf, 0], [1e30, 0, -1e30]]}]
    expected = [[0.5, -np.inf, 0.5, 1, 0, 0]]
    assert imported("tags", rows, LISTED, "--softmax")["objective"] == expected


@pytest.mark.parametrize("temperature", [1e-300, 1 / 30, 2, 1e300])
@pytest.mark.parametrize("dtype", [pa.float32(), pa.float64()])
def test_the_temperature_divides_the_scores(imported, temperature, dtype):
    scores = pa.array([[[0.5, 0.25, 0.5], [1, -np.inf, 3]]], pa.list_(pa.list_(dtype)))
    pq.write_table(pa.table({"scores": scores}), "s.parquet")
    expected = softmax(np.array(scores[0].as_py()) / temperature, axis=1).ravel()
    expected[4] = -np.inf
    found = imported("tags", "s.parquet", LISTED, "--softmax", "--temperature", temperature)
    assert found["objective"][0] == pytest.approx(expected.tolist(), rel=1e-5)


@pytest.mark.parametrize("kind", ["tags", "arcs", "srl"])
@pytest.mark.parametrize("options", ["2", "0 --softmax", "-1 --softmax", "nan --softmax"])
def test_a_temperature_needs_a_softmax_and_a_positive_value(amortize, kind, options):
    words = kind, write("s.jsonl", [PARSED]), "-o", "c.parquet", "--temperature", *options.split()
    assert "--temperature" in amortize("import", *words, status=2).stderr
    assert not Path("c.parquet").exists()


@pytest.mark.parametrize(("kind", "make"), [("tags", tag_scores), ("arcs", arc_scores)])
def test_every_writer_and_layout_gives_the_same_corpus(imported, kind, make):
    rows = json.loads(json.dumps(list(make(300))))
    expected = imported(kind, rows)
    assert expected["objective"][-1][2] in (0, rows[-1]["scores"][0][2])
    joined = [row | {"scores": np.ravel(row["scores"]).tolist()} for row in rows]
    shouted = [{f" {key.upper()}": value for key, value in row.items()} for row in rows]
    pd.DataFrame(rows).to_parquet("pandas.parquet")
    pl.DataFrame(rows).write_parquet("polars.parquet")
    write("groups.parquet", rows, row_group_size=7)
    for source in ("pandas.parquet", "polars.parquet", "groups.parquet"):
        assert imported(kind, source) == expected
    for name in ("scores.jsonl", "scores.parquet"):
        assert imported(kind, joined, name=name) == imported(kind, shouted, name=name) == expected


@pytest.mark.parametrize("width", [pa.float16(), pa.float32()])
def test_short_floats_stay_short_and_labels_may_be_metadata(imported, width):
    scores = pa.array([TAGGED["scores"]], pa.list_(pa.list_(pa.float32(), 3)))
    table = pa.table({"scores": scores.cast(pa.list_(pa.list_(width, 3)))})
    pq.write_table(table.replace_schema_metadata({"labels": json.dumps(LABELS)}), "s.parquet")
    assert imported("tags", "s.parquet", "--softmax")["structure"] == [Tags(LABELS).text]
    assert pq.read_schema("corpus.parquet").field("objective").type.value_type == pa.float32()


def test_a_column_of_tensors_keeps_its_shape(amortize, imported):
    def stored(batch):
        tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(batch)
        pq.write_table(pa.table({"scores": tensors}), "s.parquet")
        return "s.parquet"

    batch = np.arange(12.0).reshape(2, 2, 3)
    assert imported("tags", stored(batch), LISTED)["objective"] == batch.reshape(2, 6).tolist()
    for other, message in ((batch.reshape(2, 3, 2), "shape (3, 2)"), (batch.mT, "other axes")):
        words = "import", "tags", stored(other), LISTED, "-o", "other.parquet"
        assert message in amortize(*words, status=1).stderr


@FILES
def test_scores_may_be_keyed_by_label(imported, name):
    corpus = imported("tags", [{"scores": [{"VB": 1, "NN": 2}, {"NN": 3}]}], name=name)
    assert corpus["structure"] == [Tags(["NN", "VB"], "none").text]
    assert corpus["objective"] == [[2, 1, 3, -np.inf]]


@pytest.mark.parametrize(
    "text",
    [
        ",\n''\n\"\n[PAD]\nwork of art\n",
        "\ufeff,\r\n'' \r\n\"\r\n\r\n[PAD]\r\nwork of art",
        '",",\'\',"""",[PAD],work of art\n',
        json.dumps([",", "''", '"', "[PAD]", "work of art"], indent=2),
    ],
)
def test_punctuation_may_be_a_label(imported, text):
    Path("labels.txt").write_bytes(text.encode())
    (structure,) = imported("tags", [{"scores": [[0] * 5]}], "--labels=labels.txt")["structure"]
    assert json.loads(structure)["labels"] == [",", "''", '"', "[PAD]", "work of art"]


@FILES
@pytest.mark.parametrize("gold", [[1, 0], [1.0, 0.0], ["B-A0", " O"], ["B-arg0", "O"]])
def test_gold_labels_may_be_numbered_or_spelled_another_way(imported, name, gold):
    rows = [TAGGED | {"gold": gold}]
    assert imported("tags", rows, "--labels=O,B-ARG0,I-ARG0", name=name)["gold"] == [[1, 3]]


@pytest.mark.parametrize(
    ("options", "best"),
    [
        ("", "DT DT VB"),
        ("--forbid DT VB", "DT DT NN"),
        ("--at-most-once DT", "DT NN VB"),
        ("--forbid <s> DT --forbid VB </s>", "NN DT NN"),
    ],
)
def test_a_users_own_rules(solve, options, best):
    labels, scores = ["DT", "NN", "VB"], [[9, 1, 0], [5, 1, 0], [0, 2, 3]]
    solve("tags", [{"scores": scores, "labels": labels}], *options.split())
    assert [labels[variable % 3] for variable in solutions()["active"][0]] == best.split()


@FILES
@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("tags", {"scores": [[1, 2], [3, 4]]}, "shape (2, 2): give each word a number for each of"),
        ("tags", {"scores": [[1, 2], [3, 4, 5, 6]]}, "is ragged"),
        ("tags", {"scores": [[1, 2, 3], None]}, "is ragged"),
        ("tags", {"scores": [[1, 2, 3, 4, 5, 6]]}, "shape (1, 6)"),
        ("tags", {"scores": None}, "`scores` is missing"),
        ("tags", {"scores": [[1, 2, 3]] * 3}, "`words` counts 2 words but `scores` 3: score each"),
        ("tags", {"scores": [[1, 2, 3], [4, None, 6]]}, "word 2: the score for 'B-PER' is null"),
        ("tags", {"scores": [[1, 2, np.inf], [4, 5, 6]]}, "word 1: the score for 'I-PER' is inf"),
        ("tags", {"scores": [[1, 2, 3], [-np.inf] * 3]}, "word 2: every score is -Infinity"),
        ("tags", {"length": 1}, "`length` counts 1 words but `scores` 2"),
        ("tags", {"position": 2}, "position 2 is past the 2 words"),
        ("tags", {"gold": ["O", "B-LOC"]}, "word 2: the gold label 'B-LOC' is not among"),
        ("tags", {"gold": ["O", None]}, "word 2: the gold label is None"),
        ("tags", {"gold": ["O"]}, "`gold` counts 1 words but `scores` 2"),
        ("tags", {"gold": None}, "this one has none"),
        ("arcs", {"scores": [[1, 2, 3]] * 3}, "(3, 3): give each of n words n + 1 numbers"),
        ("arcs", {"scores": [[np.nan, 2, 3]] * 2}, "word 1: the score for head 0 is null or NaN"),
        (
            "arcs",
            {"gold": [3, 0]},
            "word 1: the gold head 3 lies past the sentence's end: use 0 to 2",
        ),
        ("arcs", {"gold": [2, -1]}, "word 2: the gold head is -1: use a whole number"),
        ("arcs", {"gold": [1, 0]}, "word 1: the gold head 1 is the word itself"),
    ],
)
def test_a_bad_row_gets_one_line_and_loses_nothing(amortize, name, kind, change, message):
    good, options = (TAGGED, [LISTED]) if kind == "tags" else (PARSED, [])
    Path("corpus.parquet").write_text("old")
    words = write(name, [good, good | change]), "--softmax", "-o", "corpus.parquet", "--force"
    (line,) = amortize("import", kind, *words, *options, status=1).stderr.splitlines()
    assert line.startswith(f"Error: {name}, {'line 2' if 'json' in name else 'row 1'}")
    assert message in line
    assert Path("corpus.parquet").read_text() == "old"


@FILES
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, "", "pass --labels"),
        ({}, "--labels O,B-PER,I-LOC", "'I-LOC' has no 'B-LOC' to follow: add that label"),
        ({}, "--labels O,O,X", "'O' is listed twice"),
        ({}, "--labels X,Y,Z --rules srl", "need labels such as 'B-X'"),
        ({}, f"{LISTED} --forbid O B-LOC", "'B-LOC' is not a label"),
        ({}, f"{LISTED} --at-most-once LOC", "'LOC' is not a label"),
        ({"gold": [1, -100]}, LISTED, "-100: use a label, or its number from 0 to 2"),
        ({"gold": [1, 2]}, "--labels 1,2,3", "may be a name or a number"),
        ({"gold": [0, 0], "scores": [{"O": 1}] * 2}, "", "no order of the labels"),
        ({"gold": "B-PER O"}, LISTED, "list"),
        ({"gold": [["O"], ["O"]]}, LISTED, "the gold label is ['O']"),
        ({"words": "Ada wrote"}, LISTED, "list"),
        ({"labels": [1.0, 0.0]}, LISTED, "reference labels go in `gold`"),
        ({"labels": [1, 0]}, LISTED, "reference labels go in `gold`"),
        ({"scores": [{"O": 1}, {"X": 1}]}, LISTED, "label 'X' has a score but is not listed"),
        ({"scores": [TAGGED["scores"]]}, LISTED, "shape (1, 2, 3)"),
        ({"scores": [1, 2, 3, 4]}, LISTED, "shape (4,)"),
        ({"scores": [["a", "b", "c"]] * 2}, LISTED, "holds text"),
        ({"attention_mask": [1, 0]}, LISTED, "Cut the padding"),
        ({"transitions": [[0]]}, LISTED, "--forbid"),
        ({"glod": ["O", "O"]}, LISTED, "Rename it to 'gold'"),
    ],
)
def test_a_bad_table_gets_one_line(amortize, name, change, options, message):
    words = write(name, [TAGGED | change]), *options.split(), "-o", "corpus.parquet"
    (line,) = amortize("import", "tags", *words, status=1).stderr.splitlines()
    assert line.startswith(f"Error: {name}") and message in line
    assert not Path("corpus.parquet").exists()


def test_a_late_fault_names_its_own_row(amortize):
    write("scores.parquet", [PARSED] * 5000 + [PARSED | {"gold": [0, 7]}], row_group_size=900)
    result = amortize("import", "arcs", "scores.parquet", "-o", "corpus.parquet", status=1)
    assert "row 5000, word 2: the gold head 7" in result.stderr


@pytest.mark.parametrize(
    ("kind", "row", "warning"),
    [
        (
            "tags",
            TAGGED | {"labels": LABELS, "gold": ["O", "I-PER"]},
            "2 gold span(s) lack their B-",
        ),
        ("arcs", PARSED | {"gold": [0, 0]}, "2 gold word(s) are a further root"),
        ("arcs", PARSED | {"labels": ["nsubj", "root"]}, "ignoring the column 'labels'"),
    ],
)
def test_what_deserves_a_look_is_said_once(imported, caplog, kind, row, warning):
    imported(kind, [row, row])
    (message,) = caplog.messages
    assert warning in message and "scores.jsonl" in message


def test_empty_and_impossible_sentences_run(solve):
    rows = [{"scores": []}, {"scores": [[-np.inf, -np.inf, 1]]}, {"scores": [[0, 0, 1]]}]
    solve("tags", rows, LISTED)
    assert solutions()["status"] == ["optimal", "infeasible", "optimal"]
    assert (report()["f1"], report()["metric"]) == (None, None)


def test_scores_for_tags_are_pointed_to_their_command(amortize):
    rows = [{"starts": [0], "ends": [1], "scores": [0] * len(TAG_LABELS), "labels": TAG_LABELS}]
    result = amortize("import", "srl", write("s.jsonl", rows), "-o", "c.parquet", status=1)
    assert "amortize import tags" in result.stderr
