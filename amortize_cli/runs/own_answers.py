"""Keeping a measurement from the corpus's own earlier answers, or noticing that it used them."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from amortize_cli.cache.listings import listed_programs
from amortize_cli.cache.origins import NO_ORIGIN, Origins, Overlap, is_traced, program_hashes
from amortize_cli.cache.store import Store
from amortize_cli.formats.corpus.decode import Rows, decode
from amortize_cli.formats.corpus.files import Corpus, CorpusFile
from amortize_cli.runs.options import RunOptions

ORIGIN_DIGITS = 15


class CachePlan(NamedTuple):
    """How a run stands to its cache."""

    origins: dict[int, int]  # of each file, by its first row
    own: frozenset[int]  # origins known to be of the corpus's content
    rows: int
    allowed: frozenset[Origins] | None = None  # None for all
    entries: int = 0  # that the run may use
    entries_left_out: int = 0


def plan_cache(options: RunOptions, corpus: Corpus, warming: bool = False) -> CachePlan:
    """Decide what a run may use. Unless it is a plain `auto`, that takes reading the objectives."""
    origins = {file.first_row: _origin_by_bytes(file) for file in corpus.files}
    own = set(origins.values())
    if options.cache is None:
        return CachePlan(origins, frozenset(own), corpus.rows)
    store = Store(options.cache, read_only=True, warn=False)
    if options.settings.scheme == "auto" and not (warming or options.avoids_own_answers):
        # The fast path reads the corpus once. Its workers watch for its programs as they go.
        return CachePlan(origins, frozenset(own), corpus.rows, None, store.entries())

    census = store.census()
    listed = listed_programs(store, from_proofs=not all(map(is_traced, census)))
    overlap = Overlap(listed, corpus.rows)
    counted_by_format_1 = {source for each in census if not is_traced(each) for source in each[1:]}
    for file in corpus.files:
        by_programs = _origin_by_programs(file, overlap)
        # Support would count twice under a second name, and only once for two files of one name.
        if origins[file.first_row] not in counted_by_format_1 and by_programs not in own:
            origins[file.first_row] = by_programs
        own.add(by_programs)
    own |= overlap.same_content

    if warming:
        # Then what it stores does not depend on which other corpora came first.
        allowed = {each for each in census if own.issuperset(each) and each != (NO_ORIGIN,)}
        allowed |= {(origin,) for origin in origins.values()}
    elif options.avoids_own_answers:
        allowed = {each for each in census if each[0] in listed and own.isdisjoint(each)}
        if options.settings.scheme == "auto":
            # Nothing tells which programs a diagram or the proof of a part came from.
            allowed.discard((NO_ORIGIN,))
    else:
        return CachePlan(origins, frozenset(own), corpus.rows, None, census.total())
    entries = sum(census[each] for each in allowed)
    return CachePlan(
        origins, frozenset(own), corpus.rows, frozenset(allowed), entries, census.total() - entries
    )


def hashes_of(rows: Rows) -> np.ndarray:
    return program_hashes(rows.objective.values, rows.objective.offsets)


def _origin_by_bytes(file: CorpusFile) -> int:
    return int(file.content_hash[:ORIGIN_DIGITS], 16)


def _origin_by_programs(file: CorpusFile, overlap: Overlap) -> int:
    """Read a file's objectives into `overlap`, and name it alike however it was saved."""
    total = 0
    wanted = "id", "objective", "sense", "class_key"
    for chunk in file.chunks(0, file.source.rows, wanted):
        rows = decode(file.source.name, chunk, file.first_row + chunk.start)
        overlap.add(hashes := hashes_of(rows))
        total += int((hashes * (4 * rows.key_hashes() + np.where(rows.signs > 0, 1, 3))).sum())
    return total % 16**ORIGIN_DIGITS + 1


class Watch:
    """Notices when a run that may use all of the cache loads what its own corpus once taught."""

    def __init__(self, store: Store, plan: CachePlan) -> None:
        self._store, self._own, self._rows = store, set(plan.own), plan.rows
        self._overlap: Overlap | None = None

    def findings(self, hashes: np.ndarray) -> Counter[str]:
        """Judge the records loaded so far, given the programs of the current batch."""
        loaded = self._store.loaded_from_others
        if loaded and not self._has_loaded_own():
            if self._overlap is None:
                listed = listed_programs(self._store, from_proofs=False)
                self._overlap = Overlap(listed, self._rows)
            self._overlap.add(hashes)
            self._own |= self._overlap.same_content - {NO_ORIGIN}
        untraced = not all(map(is_traced, loaded))
        return Counter(loaded_own=int(self._has_loaded_own()), loaded_untraced=int(untraced))

    def _has_loaded_own(self) -> bool:
        return not all(map(self._own.isdisjoint, self._store.loaded_from_others))


def had_seen_corpus(counts: Counter[str]) -> bool | None:
    """Sum up the `findings` of a run. None if nobody can tell."""
    if counts["loaded_own"]:
        return True
    return None if counts["loaded_untraced"] else False
