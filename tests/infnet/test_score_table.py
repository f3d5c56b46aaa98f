"""From a tagger to exact decoding: `predict --scores`, `import tags`, `run` and `export tags`."""

import json
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.corpora import report

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def entities(amortize, data):
    def train(*options):
        files = "--config", data / "tagger.toml", "--train", data / "entities-train.conll"
        amortize("infnet", "train", *files, "--out", "model", *options)
        return data / "entities-test.conll"

    return train


def last_column(text):
    return [[line.split()[-1] for line in each.splitlines()] for each in text.strip().split("\n\n")]


def decoded(amortize, scores, rules):
    amortize("import", "tags", scores, "--rules", rules, "-o", "corpus.parquet", "--force")
    amortize("run", "corpus.parquet", "--out", "out", "--force", "--baseline-sample", 0)
    return last_column(amortize("export", "tags", "out", scores).stdout)


@pytest.mark.parametrize("scores", ["scores.parquet", "scores.jsonl"])
def test_without_rules_the_scores_give_each_inferences_tags(
    amortize, entities, monkeypatch, scores
):
    monkeypatch.setattr("amortize_cli.infnet.tagging.score_table.GROUP_SENTENCES", 7)
    test = entities("--set", "local.epochs=1")
    for inference in ("network", "local", "viterbi", "descent"):
        words = "model", test, "--inference", inference
        amortize("infnet", "predict", *words, "--scores", "-o", scores, "--force")
        predicted = last_column(amortize("infnet", "predict", *words).stdout)
        assert decoded(amortize, scores, "none") == predicted
        evaluated = json.loads(amortize("infnet", "evaluate", *words, "--json").stdout)
        assert report("out")["f1"] == pytest.approx(evaluated["accuracy"])


def test_the_rules_mend_only_the_sentences_that_break_them(amortize, entities, write):
    def is_valid(tags):
        return ("O", "I-NP") not in pairwise(["O", *tags])

    entities("--method", "local")
    text = write("dog sees the river\nthe dog sees old river\nthe dog sees a river\n")
    amortize("infnet", "predict", "model", text, "--scores", "-o", "scores.parquet")
    assert pq.read_schema("scores.parquet").names == ["words", "scores"]
    before, after = (decoded(amortize, "scores.parquet", rules) for rules in ("none", "bio"))
    assert not all(map(is_valid, before)) and all(map(is_valid, after))
    assert [a == b for a, b in zip(before, after, strict=True)] == [*map(is_valid, before)]


def test_entities_are_chosen_and_scored_by_span_f1(amortize, entities, data):
    test = entities("--set", "local.epochs=1", "--dev", data / "entities-test.conll")
    scores = json.loads(amortize("infnet", "evaluate", "model", test, "--json").stdout)
    history = json.loads(Path("model/model.json").read_text())["history"]
    assert history["dev"]["network"] == scores["f1"] != scores["accuracy"]


def test_a_stray_development_tag_does_not_turn_f1_into_accuracy(entities, write):
    """The model finds one of two spans, and has three tags of five right."""
    dev = write("the\tB-NP\ndog\tI-NP\nsees\tO\na\tB-X\nriver\tMISC\n")
    entities("--method", "local", "--dev", dev)
    assert json.loads(Path("model/model.json").read_text())["history"]["dev"] == {"local": 50}


def test_gold_is_written_only_if_every_file_has_tags(amortize, data, caplog):
    predict = "infnet", "predict", FORMAT_1 / "tagger", "--scores", data / "test.conll"
    rows = [*map(json.loads, amortize(*predict).stdout.splitlines())]
    assert [row["gold"] for row in rows] == last_column((data / "test.conll").read_text())
    assert '"gold"' not in amortize(*predict, data / "test.txt").stdout
    assert "only some of the files have tags" in caplog.text


def test_a_classifier_has_no_such_table(amortize):
    model = FORMAT_1 / "classifier"
    refused = amortize("infnet", "predict", model, model / "input.arff", "--scores", status=2)
    assert "--scores is for taggers" in refused.stderr
