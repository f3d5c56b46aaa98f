"""Where a record was learned, and whether that was from the programs of a given corpus.

An *origin* is a number that stands for one corpus file. The cache lists a hash of each of its
programs, so that they are recognised in whatever file they come back.
"""

from __future__ import annotations

import numpy as np
import xxhash

from amortize_cli.base.arrays import Ints, Uint32s
from amortize_cli.base.jit import kernel

# A record's origins. It has several if small files shared its batch, or if it is of format 1.
Origins = tuple[int, ...]
# For what the API learns, and what format 1 stored without support.
NO_ORIGIN = 0
# Separate corpora share programs by chance: on SRL, up to a tenth of an origin's and a third of a
# stretch's. From these shares on, the content is taken to be the same.
SHARE_OF_ORIGIN, SHARE_OF_STRETCH = 0.25, 0.5
STRETCH_ROWS = 500


def origins_of_format_1(tally_span: np.ndarray) -> Origins:
    """The files whose support a record counts, after a negative number for them together."""
    sources = np.unique(tally_span[::5])
    if not len(sources):
        return (NO_ORIGIN,)
    return (-1 - (xxhash.xxh3_64_intdigest(sources.tobytes()) >> 4), *sources.tolist())


def is_traced(origins: Origins) -> bool:
    """Whether the programs behind a record were listed. Otherwise only its proofs tell of them."""
    return origins[0] > NO_ORIGIN


def program_hashes(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Hash objectives that lie end to end. Caches store the result, so it must never change.

    Neither the sense nor digits beyond float32's count, as saving a corpus again may change them.
    """
    with np.errstate(over="ignore"):
        singles = np.ascontiguousarray(values, np.float32)
    return _hashes(singles.view(np.uint32), offsets.astype(np.int64)).view(np.int64)


def column_hashes(columns: np.ndarray) -> np.ndarray:
    variables, count = columns.shape
    return program_hashes(columns.T.ravel(), np.arange(count + 1) * variables)


@kernel
def _hashes(bits: Uint32s, offsets: Ints) -> np.ndarray:
    sign, magnitude = np.uint32(1 << 31), np.uint32((1 << 31) - 1)
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        own, first_sign, total = bits[offsets[row] : offsets[row + 1]], np.uint32(0), np.uint64(0)
        for word in own:
            if word & magnitude:
                first_sign = np.uint32(word & sign)
                break
        for k in range(len(own)):
            word = own[k] ^ first_sign if own[k] & magnitude else np.uint32(0)
            mix = (np.uint64(k + 1) << np.uint64(32) | word) * np.uint64(0xBF58476D1CE4E5B9)
            mix = (mix ^ mix >> np.uint64(32)) * np.uint64(0x94D049BB133111EB)
            total += mix ^ mix >> np.uint64(29)
        hashes[row] = total
    return hashes


class Overlap:
    """Takes in a corpus's programs, batch by batch, and finds the origins of the same content.

    An origin is such if the corpus holds a good share of its programs, or it holds a good share of
    those in one stretch of the corpus. NO_ORIGIN mixes many sources, so there one program will do.
    """

    def __init__(self, listed: dict[int, np.ndarray], rows: int) -> None:
        self._origins = np.array([*listed], np.int64)
        self._sizes = np.array([*map(len, listed.values())], np.int64)
        hashes = np.concatenate([np.zeros(0, np.int64), *listed.values()])
        order = hashes.argsort(kind="stable")
        self._hashes = hashes[order]
        self._owners = np.repeat(np.arange(len(listed), dtype=np.int32), self._sizes)[order]
        self._met = np.zeros(len(hashes), np.bool_)
        self._met_of_each = np.zeros(len(listed), np.int64)
        self._is_same = np.zeros(len(listed), np.bool_)
        self._stretch_rows, self._unfinished = min(rows, STRETCH_ROWS), hashes[:0]

    def add(self, hashes: np.ndarray) -> None:
        hashes, size = np.concatenate([self._unfinished, hashes]), self._stretch_rows
        for start in range(0, len(hashes), size):
            self._compare(hashes[start : start + size])
        self._unfinished = hashes[len(hashes) - len(hashes) % size :]

    @property
    def same_content(self) -> set[int]:
        enough = np.where(self._origins == NO_ORIGIN, 0, SHARE_OF_ORIGIN * self._sizes)
        is_same = self._is_same | (self._met_of_each >= np.maximum(enough, 1))
        return set(self._origins[is_same].tolist())

    def _compare(self, stretch: np.ndarray) -> None:
        distinct, origins = np.unique(stretch), len(self._origins)
        first = self._hashes.searchsorted(distinct)
        places = ranges(first, self._hashes.searchsorted(distinct, "right") - first)
        owners = self._owners[places]
        self._met_of_each += np.bincount(owners[~self._met[places]], minlength=origins)
        self._met[places] = True
        # The rows that a stretch still lacks count as new, or a chance repeat would decide.
        size = len(distinct) + self._stretch_rows - len(stretch)
        self._is_same |= np.bincount(owners, minlength=origins) >= SHARE_OF_STRETCH * size


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the positions of several ranges, end to end."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
