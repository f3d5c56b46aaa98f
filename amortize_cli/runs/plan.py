"""Cutting the rows that are left into parts, which workers read for themselves."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator

from amortize_cli.formats.corpus.files import Corpus, CorpusFile, files_between
from amortize_cli.runs.checkpoints import Segment
from amortize_cli.runs.worker import Part

# Several parts for each worker even out their loads. Each part starts with a read that nothing
# overlaps, which only `auto` is quick enough to feel.
PARTS_PER_WORKER, PARTS_PER_AUTO_WORKER = 6, 2
MAX_PART_ROWS = 1 << 20
# The last parts shrink, down to this fraction of the others, so that the workers end together.
SMALLEST_SHARE = 1 / 16


def plan_parts(corpus: Corpus, left: list[Segment], workers: int, scheme: str) -> list[Part]:
    each = PARTS_PER_AUTO_WORKER if scheme == "auto" else PARTS_PER_WORKER
    rows = sum(segment.stop - segment.start for segment in left)
    size = rows if workers == 1 else min(-(-rows // (each * workers)), MAX_PART_ROWS)
    # With `auto` or one worker, the smallest part is as large as any.
    smallest = size if workers == 1 or scheme == "auto" else max(int(size * SMALLEST_SHARE), 1)
    parts: list[Part] = []
    for start, stop, state in left:
        bounds = [start]
        # A partial segment is continued as the batch that it was.
        for file in () if state == "partial" else files_between(corpus.files, start, stop):
            first, last = max(start, file.first_row), min(stop, file.stop)
            share = min(size, max((rows - (first - start)) // (2 * workers), smallest))
            if last - bounds[-1] <= share:
                continue  # Small files share a part.
            if first > bounds[-1]:
                bounds.append(first)
            if last - first <= share:
                continue
            for begin, end in itertools.pairwise(_cut(file, first, last, size, workers)):
                if smallest < size:
                    bounds += _tapered(file, begin, end, rows - (begin - start), workers, smallest)
                bounds.append(end)
        if bounds[-1] < stop:
            bounds.append(stop)
        parts += (Part(files_between(corpus.files, *p), *p) for p in itertools.pairwise(bounds))
        rows -= stop - start
    return parts


def _tapered(
    file: CorpusFile, start: int, stop: int, rows_left: int, workers: int, smallest: int
) -> Iterator[int]:
    """Yield cuts that leave pieces of at most half a worker's share of the rows left."""
    while (cut := start + max(rows_left // (2 * workers), smallest)) + smallest <= stop:
        row, cuts = cut - file.first_row, file.source.cuts
        if row - cuts[bisect.bisect_right(cuts, row) - 1] > file.source.batch_rows:
            break  # The next piece would decode too much of its row group only to skip it.
        yield cut
        start, rows_left = cut, rows_left - (cut - start)


def _cut(file: CorpusFile, start: int, stop: int, size: int, workers: int) -> Iterator[int]:
    """Cut where reading can start, and inside a row group only if it is larger than a part."""
    cuts = [file.first_row + cut for cut in file.source.cuts]
    edges = [start, *cuts[bisect.bisect_right(cuts, start) : bisect.bisect_left(cuts, stop)], stop]
    yield (last := start)
    for first, end in itertools.pairwise(dict.fromkeys(edges)):
        if end - last > size and first > last:
            yield (last := first)
        if end - first > size:
            pieces = -(-(end - first) // size)
            # Each piece decodes the group from its start, which matters once the group is large.
            if end - first > file.source.batch_rows:
                pieces = min(pieces, workers)
            for piece in range(1, pieces + 1):
                yield (last := first + (end - first) * piece // pieces)
    if last < stop:
        yield stop
