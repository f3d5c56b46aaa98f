import numpy as np
import pytest

from amortize_cli.infnet.multilabel.decisions import (
    THRESHOLDS,
    Decision,
    best_decision,
    label_scores,
)
from amortize_cli.infnet.tagging.scores import tag_scores


def test_f1_is_averaged_over_examples_and_two_empty_sets_agree():
    predicted = np.array([[1, 1, 0], [0, 0, 0], [0, 0, 0]], dtype=bool)
    gold = np.array([[1, 0, 0], [0, 0, 0], [1, 1, 1]], dtype=bool)
    assert label_scores(predicted, gold) == pytest.approx(
        {"f1": 100 * (2 / 3 + 1 + 0) / 3, "micro_f1": 100 * 2 / 6, "exact_match": 100 / 3}
    )


def test_at_least_one_fills_only_empty_rows():
    outputs = np.array([[0.1, 0.3], [0.6, 0.7]])
    assert Decision(0.5).apply(outputs).tolist() == [[False, False], [True, True]]
    assert Decision(0.5, at_least_one=True).apply(outputs).tolist() == [[False, True], [True, True]]


@pytest.mark.parametrize("seed", range(5))
def test_the_fast_search_finds_the_best_decision(seed):
    rng = np.random.default_rng(seed)
    outputs = rng.random((40, 6), dtype=np.float32) ** (3 * seed + 1)
    gold = rng.random(outputs.shape) < outputs
    decisions = [Decision(each, one) for each in THRESHOLDS for one in (False, True)]
    scores = {each: label_scores(each.apply(outputs), gold)["f1"] for each in decisions}
    decision, f1 = best_decision(outputs, gold)
    assert f1 == pytest.approx(max(scores.values())) == scores[decision]


def test_plain_tags_have_accuracy_and_no_span_f1():
    scores = tag_scores([["O", "V"], ["N"]], [["O", "N"], ["N"]])
    assert scores == pytest.approx({"accuracy": 200 / 3, "sentences": 2, "tokens": 3})


@pytest.mark.parametrize(
    ("predicted", "gold", "f1"),
    [
        ("B-PER I-PER O B-LOC", "B-PER B-PER O B-LOC", 200 * 1 / (2 + 3)),
        ("I-PER I-PER I-LOC O", "B-PER I-PER B-LOC O", 100),
        ("S-PER S-PER B-LOC E-LOC", "B-PER B-PER B-LOC I-LOC", 100),
    ],
)
def test_span_f1(predicted, gold, f1):
    assert tag_scores([predicted.split()], [gold.split()])["f1"] == pytest.approx(f1)
