"""The searches of tags and trees on sentences too long to enumerate."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.optimize import linear_sum_assignment
from ufal.chu_liu_edmonds import chu_liu_edmonds

from amortize_cli import Amortizer
from amortize_cli.structures import Tags, Tree
from benchmarks.words import load_words
from tests import word_truth
from tests.corpora import highs_optimum
from tests.word_truth import ROLE_LABELS, padded

SCORES = {
    "random": lambda rng, shape: rng.normal(size=shape),
    "biased": lambda rng, shape: rng.normal(size=shape) + 2 * rng.normal(size=shape[1]),
    "tied": lambda rng, shape: rng.integers(0, 4, shape).astype(float),
    "decimal": lambda rng, shape: rng.normal(size=shape).round(1),
    "masked": lambda rng, shape: np.where(rng.random(shape) < 0.2, -1e4, rng.normal(size=shape)),
}


@pytest.mark.parametrize("kind", SCORES)
def test_roles_match_highs(kind):
    rng, tags = np.random.default_rng(0), Tags(ROLE_LABELS, "srl")
    for length in (6, 15, 30):
        scores = np.array([SCORES[kind](rng, tags.shape(length)) for _ in range(8)])
        out, rows = Amortizer().decode(scores, tags), word_truth.role_rows(length, ROLE_LABELS)
        assert set(out.statuses) == {"optimal"} and "viterbi" in out.sources
        assert out.values == pytest.approx(
            [highs_optimum(c.ravel(), rows) for c in scores], abs=1e-6
        )
        for labels in out.labels:
            assert word_truth.is_valid([ROLE_LABELS[at] for at in labels], ROLE_LABELS, "srl")


@pytest.mark.parametrize("many_roots", [False, True])
@pytest.mark.parametrize("kind", SCORES)
def test_trees_match_another_implementation(kind, many_roots):
    rng = np.random.default_rng(1)
    items = [SCORES[kind](rng, (n, n + 1)) + 2 * (np.arange(n + 1) == 0) for n in range(1, 90, 3)]
    batch, lengths = padded(items)
    out = Amortizer().decode(batch, Tree(many_roots), lengths)
    assert set(out.sources) <= {"relaxation", "edmonds"} and set(out.statuses) == {"optimal"}
    for item, heads, value in zip(items, out.labels, out.values, strict=True):
        square = np.vstack([np.full(len(item) + 1, np.nan), item])
        square[:, 0] -= 0 if many_roots else 1e6
        theirs, words = chu_liu_edmonds(square)[0][1:], np.arange(len(item))
        assert word_truth.is_tree(heads[: len(item)].tolist(), many_roots)
        assert value == pytest.approx(item[words, theirs].sum(), abs=1e-6)
        assert value == pytest.approx(item[words, heads[: len(item)]].sum(), abs=1e-9)


@pytest.mark.parametrize(("labels", "words"), [(30, 30), (80, 60)])
def test_what_the_search_cannot_prove_goes_to_its_class(labels, words):
    names = [f"slot {at}" for at in range(labels)]
    scores = np.random.default_rng(0).normal(size=(150, words, labels))
    out = Amortizer().decode(scores, Tags(names, at_most_once=names))
    assert set(out.statuses) == {"optimal"} and "matching" in out.sources
    assert out.values == pytest.approx([c[linear_sum_assignment(-c)].sum() for c in scores])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_document_and_a_large_batch_need_no_class(jobs):
    rng, amortizer, tags = np.random.default_rng(0), Amortizer(jobs=jobs), Tags(ROLE_LABELS, "srl")
    scores = rng.normal(size=(2500, 12, len(ROLE_LABELS)))
    whole = amortizer.decode(scores, tags)
    assert whole.values[-40:].tolist() == amortizer.decode(scores[-40:], tags).values.tolist()
    document = amortizer.decode(scores.reshape(1, -1, len(ROLE_LABELS)), Tags(ROLE_LABELS))
    assert document.statuses == ["optimal"] and document.values[0] >= whole.values.sum()
    assert (amortizer.counts["classes"], amortizer.counts["lp_calls"]) == (2, 0)


@pytest.mark.parametrize("task", ["roles", "arcs"])
def test_real_scores_have_their_known_optima(shared, task):
    items, labels = load_words(shared / f"corpora/ewt-{task}.scores.parquet")
    batch, lengths = padded(items)
    out = Amortizer().decode(batch, Tags(labels, "srl") if labels else Tree(), lengths)
    optima = pq.read_table(shared / f"corpora/optima/ewt-{task}.parquet")["value"].to_numpy()
    assert set(out.statuses) == {"optimal"} and out.values == pytest.approx(optima, abs=1e-9)
