from pathlib import Path

import conllu
import numpy as np
import pyarrow.parquet as pq
import pytest
from seqeval.metrics import f1_score, precision_score, recall_score

from amortize_cli.synthetic import arc_scores, tag_scores
from tests.corpora import report, write

AWKWARD = ["New York", "a\tb", "line\nbreak", "", " x  y\u2028z ", "#", "007", "NaN", "né"]


def columns_of(text):
    """Return each column after the words, sentence by sentence."""
    sentences = [[line.split("\t") for line in one.split("\n")] for one in text.split("\n\n")[:-1]]
    width = len(sentences[0][0])
    return [[[line[at] for line in one] for one in sentences] for at in range(1, width)]


def assert_seqeval_agrees(text):
    for key, score in (("f1", f1_score), ("precision", precision_score), ("recall", recall_score)):
        assert report()[key] == pytest.approx(100 * score(*columns_of(text)))


def uas(text, gold):
    heads = [word["head"] for sentence in conllu.parse(text) for word in sentence]
    return 100 * np.mean(heads == np.concatenate(gold))


@pytest.mark.parametrize("rules", ["bio", "srl"])
def test_seqeval_agrees_on_roles_without_the_verb(amortize, solve, rules):
    solve("tags", list(tag_scores(60)), "--rules", rules)
    assert_seqeval_agrees(
        amortize("export", "tags", "out", "scores.jsonl", "--without-verb").stdout
    )
    assert "\tB-V\tB-V\n" in amortize("export", "tags", "out", "scores.jsonl").stdout
    assert report()["metric"] == "Span F1" and 50 < report()["f1"] < 100


@pytest.mark.parametrize("parts", ["BI", "BIES"])
def test_seqeval_agrees_on_ill_formed_and_unknown_gold(amortize, solve, parts):
    rng = np.random.default_rng(0)
    labels = ["O", *(f"{part}-{kind}" for kind in "XY" for part in parts)]
    labels += ["B-Z"] * (parts == "BI")
    every = [*labels, "I-Z", "B-W", "I-W", "S-X" if parts == "BI" else "S-W"]
    rows = []
    for length in rng.integers(1, 9, 300):
        gold = rng.integers(len(every), size=length)
        scores = 2 * np.eye(len(every))[gold] + rng.random((length, len(every)))
        rows.append({"gold": [every[at] for at in gold], "scores": scores[:, :-4].tolist()})
    solve("tags", rows, "--labels", ",".join(labels), "--allow-unknown-gold")
    assert_seqeval_agrees(amortize("export", "tags", "out", "scores.jsonl").stdout)


def test_accuracy_counts_every_word(amortize, solve):
    rows = [{"gold": ["NN", "VB", "UH", "NN"], "scores": [[1, 0], [1, 0], [0, 1], [1, 0]]}]
    printed = solve("tags", rows, "--labels=NN,VB", "--allow-unknown-gold").stdout
    assert "Accuracy: 50.00" in printed and "F1" not in printed
    exported = amortize("export", "tags", "out", "scores.jsonl").stdout
    assert exported == "_\tNN\tNN\n_\tVB\tNN\n_\tUH\tVB\n_\tNN\tNN\n\n"


def test_conllu_reads_the_trees(amortize, solve):
    solve("arcs", rows := list(arc_scores(60)))
    result = amortize("export", "conllu", "out", "scores.jsonl", "-o", "trees.conllu")
    assert result.stdout == "Wrote 60 sentences to trees.conllu\n"
    text = Path("trees.conllu").read_text()
    for sentence, row in zip(conllu.parse(text), rows, strict=True):
        assert sentence.metadata == {"sent_id": row["id"], "text": " ".join(row["words"])}
        assert sentence.to_tree().token["deprel"] == "root"
        assert [word["form"] for word in sentence] == row["words"]
    assert report()["metric"] == "UAS"
    assert report()["f1"] == pytest.approx(uas(text, [row["gold"] for row in rows]))


def test_any_word_stays_one_field(amortize, solve):
    count = len(AWKWARD)
    solve("tags", [{"words": AWKWARD, "scores": [[1, 0]] * count}], "--labels=a label,b")
    lines = amortize("export", "tags", "out", "scores.jsonl").stdout.splitlines()[:-1]
    words = ["New_York", "a_b", "line_break", "_", "x_y_z", *AWKWARD[5:]]
    assert [line.split() for line in lines] == [[word, "a_label"] for word in words]
    solve("arcs", [{"id": "a\nb", "words": AWKWARD, "scores": [[0] * (count + 1)] * count}])
    (sentence,) = conllu.parse(amortize("export", "conllu", "out", "scores.jsonl").stdout)
    words = ["New York", "a b", "line break", "_", "x y z", *AWKWARD[5:]]
    assert [word["form"] for word in sentence] == words
    assert sentence.metadata["sent_id"] == "a_b"


def test_words_that_are_stored_as_bytes_are_text(amortize, solve):
    solve(
        "tags", [{"words": ["né".encode()], "scores": [[1, 0]]}], "--labels=X,Y", name="s.parquet"
    )
    assert amortize("export", "tags", "out", "s.parquet").stdout == "né\tX\n\n"


def test_a_sentence_without_an_answer_counts_as_wrong(amortize, solve, caplog):
    rows = [{"gold": ["B-X"], "scores": [scores]} for scores in ([-np.inf, -np.inf, 0], [0, 1, 0])]
    solve("tags", [*rows, {"gold": [], "scores": []}], "--labels=O,B-X,I-X")
    exported = amortize("export", "tags", "out", "scores.jsonl").stdout
    assert exported == "_\tB-X\tO\n\n_\tB-X\tB-X\n\n"
    assert_seqeval_agrees(exported)
    solve("arcs", [{"gold": [0], "scores": [[score, 0]]} for score in (-np.inf, 1)])
    trees = conllu.parse(amortize("export", "conllu", "out", "scores.jsonl").stdout)
    assert [tree[0]["head"] for tree in trees] == [None, 0] and report()["f1"] == 50
    assert caplog.messages == ["1 sentences have no answer in out, so no predictions"] * 2


def test_the_labels_are_remembered_or_given_again(amortize, solve):
    solve("tags", [{"words": ["a"], "scores": [[0, 1]]}], "--labels=X,Y")
    export = "export", "tags", "out", "scores.jsonl"
    assert amortize(*export).stdout == "a\tY\n\n"
    Path("corpus.parquet").unlink()
    assert "--labels" in amortize(*export, status=1).stderr
    assert amortize(*export, "--labels=X,Y").stdout == "a\tY\n\n"


@pytest.mark.parametrize(
    ("kind", "make", "command", "other"),
    [("tags", tag_scores, "tags", "conllu"), ("arcs", arc_scores, "conllu", "tags")],
)
def test_a_failed_export_changes_no_file(amortize, solve, kind, make, command, other):
    solve(kind, rows := list(make(3)))
    longer = next(row for row in make(50) if len(row["words"]) > len(rows[2]["words"]))
    Path("kept").write_text("old")
    for name, others, message in [
        (command, rows[:2], "3 answers but other.jsonl has 2 rows"),
        (command, rows[::-1], "line 1: the id is synthetic-2, but synthetic-0 in the run"),
        (command, [*rows[:2], longer | {"id": rows[2]["id"]}], "line 3: the run's answer is for"),
        (other, rows, f"use `amortize export {command}`"),
    ]:
        words = name, "out", write("other.jsonl", others), "-o", "kept", "--force"
        assert message in amortize("export", *words, status=1).stderr
    export = "export", command, "out", "scores.jsonl", "-o"
    assert "--force" in amortize(*export, "kept", status=1).stderr
    assert "an input" in amortize(*export, "scores.jsonl", "--force", status=2).stderr
    assert Path("kept").read_text() == "old"


def test_real_roles_hold_the_f1_of_the_report(amortize, solve, shared):
    solve("tags", scores := shared / "corpora/ewt-roles.scores.parquet", "--rules=srl")
    assert_seqeval_agrees(amortize("export", "tags", "out", scores, "--without-verb").stdout)


def test_real_trees_hold_the_score_of_the_report(amortize, solve, shared):
    solve("arcs", scores := shared / "corpora/ewt-arcs.scores.parquet")
    gold = pq.read_table(scores)["gold"].to_pylist()
    text = amortize("export", "conllu", "out", scores).stdout
    assert report()["f1"] == pytest.approx(uas(text, gold))
