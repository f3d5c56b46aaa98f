"""The readers, against the published counts of the benchmark data."""

import pytest

from amortize_cli.infnet.multilabel.data import Schema
from amortize_cli.infnet.readers.arff import read_arff
from amortize_cli.infnet.readers.conll import read_sentences, read_tagged
from amortize_cli.infnet.readers.label_list import find_labels
from amortize_cli.infnet.readers.lexicons import read_clusters
from amortize_cli.infnet.settings import Columns


@pytest.mark.parametrize(
    ("name", "features", "labels", "labels_a_row"),
    [("bibtex", (2515, 1836), 159, 2.444), ("delicious", (3185, 500), 983, 18.91)],
)
def test_mulan_files(shared, name, features, labels, labels_a_row):
    table = read_arff(shared / "data" / name / f"{name}-test.arff")
    rows = Schema.of([table], find_labels(table)).rows([table], labelled=True)
    assert (rows.features.shape, rows.labels.shape[1]) == (features, labels)
    assert rows.gold().sum(1).mean() == pytest.approx(labels_a_row, abs=0.005)


def test_twitter_files(shared):
    path = shared / "data" / "twpos" / "daily547.conll"
    tweets = [each.tokens for each in read_tagged(path, Columns())]
    assert (len(tweets), sum(map(len, tweets))) == (547, 7707)
    assert [each.tokens for each in read_sentences(path, Columns())] == tweets
    clusters = read_clusters(shared / "data" / "twitter-clusters" / "6mpaths")
    assert (len(clusters), len(set(clusters.values()))) == (111844, 800)


@pytest.mark.parametrize(
    ("part", "counts"),
    [("train", (3394, 62730, 1975)), ("dev", (1009, 15733, 836)), ("test", (1287, 23394, 1079))],
)
def test_wnut_files(shared, part, counts):
    sentences = read_tagged(shared / "data" / "wnut17" / f"{part}.conll", Columns())
    tags = [tag for each in sentences for tag in each.tags]
    assert (len(sentences), len(tags), sum(tag.startswith("B-") for tag in tags)) == counts
