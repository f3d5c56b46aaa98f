"""Cutting the rows that are left into parts, which workers read for themselves."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator

from amortize_cli.formats.corpus.files import Corpus, CorpusFile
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
    tapers = workers > 1 and scheme != "auto"
    starts = [file.first_row for file in corpus.files]
    parts: list[Part] = []
    for start, stop, state in left:
        for file in corpus.files[bisect.bisect_right(starts, start) - 1 :]:
            if file.first_row >= stop:
                break
            first, last = max(start, file.first_row), min(stop, file.stop)
            # A partial segment is continued as the batch that it was.
            bounds = [first, last] if state == "partial" else _cut(file, first, last, size, workers)
            for part in (Part(file, *pair) for pair in itertools.pairwise(bounds)):
                if tapers and state != "partial":
                    parts += _tapered(part, rows, workers, max(int(size * SMALLEST_SHARE), 1))
                else:
                    parts.append(part)
                rows -= part.stop - part.start
    return parts


def _tapered(part: Part, rows_left: int, workers: int, smallest: int) -> Iterator[Part]:
    """Split a part into pieces of at most half a worker's share of the rows left."""
    file, start, stop = part
    while (cut := start + max(rows_left // (2 * workers), smallest)) + smallest <= stop:
        row, cuts = cut - file.first_row, file.source.cuts
        if row - cuts[bisect.bisect_right(cuts, row) - 1] > file.source.batch_rows:
            break  # The next piece would decode too much of its row group only to skip it.
        yield Part(file, start, cut)
        start, rows_left = cut, rows_left - (cut - start)
    yield Part(file, start, stop)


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
