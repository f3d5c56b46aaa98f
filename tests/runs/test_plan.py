"""How the rows that are left become parts."""

import heapq

import pytest

from amortize_cli.formats.corpus.files import open_corpus
from amortize_cli.runs.checkpoints import Segment
from amortize_cli.runs.plan import plan_parts
from tests.corpora import srl_slice

ROWS = 1900


def planned(corpus, left, workers, scheme="baseline"):
    return [(part.start, part.stop) for part in plan_parts(corpus, left, workers, scheme)]


@pytest.fixture(params=[50, 170, ROWS])
def corpus(request, tmp_path):
    return open_corpus([srl_slice(tmp_path / "c.parquet", ROWS, row_group_size=request.param)])


@pytest.mark.parametrize("scheme", ["auto", "baseline"])
@pytest.mark.parametrize("workers", [1, 2, 64])
def test_every_unfinished_row_is_in_one_part_and_a_partial_batch_stays_whole(
    corpus, workers, scheme
):
    left = [
        Segment(3, 700, "missing"),
        Segment(900, 1800, "partial"),
        Segment(1800, ROWS, "missing"),
    ]
    parts = planned(corpus, left, workers, scheme)
    rows = [row for part in parts for row in range(*part)]
    assert rows == [*range(3, 700), *range(900, ROWS)]
    assert (900, 1800) in parts and all(start < stop for start, stop in parts)


@pytest.mark.parametrize("speeds", [(1, 1), (1, 1.3), (1, 1.1, 1.2, 1.3)])
def test_workers_of_unequal_speed_end_together(corpus, speeds):
    workers = [(0, speed) for speed in speeds]
    for start, stop in planned(corpus, [Segment(0, ROWS, "missing")], len(speeds)):
        free_at, speed = workers[0]
        heapq.heapreplace(workers, (free_at + (stop - start) / speed, speed))
    assert max(workers)[0] < 1.02 * ROWS / sum(speeds)


def test_a_large_row_group_is_not_decoded_more_often_to_even_out_the_end(tmp_path):
    corpus = open_corpus([srl_slice(tmp_path / "c.parquet", ROWS)])
    corpus.files[0].source.batch_rows = 100
    assert planned(corpus, [Segment(0, ROWS, "missing")], 2) == [(0, 950), (950, ROWS)]
