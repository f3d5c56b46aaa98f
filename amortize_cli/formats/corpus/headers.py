"""Checking the names of a corpus's columns, in its files and folders, before any row is solved."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from amortize_cli.base.errors import InputError
from amortize_cli.formats.column_names import Vocabulary, unread_names
from amortize_cli.formats.corpus.partitions import partitions, refuse_folders_above
from amortize_cli.formats.corpus.source import Source, match_names
from amortize_cli.formats.corpus.vocabulary import CORPUS, TABLE
from amortize_cli.problem.faults import Fault
from amortize_cli.problem.stated import CONSTRAINT_COLUMNS


class HeaderCheck:
    """Refuses the names that hide part of a program, and collects the other `ignored` ones."""

    def __init__(self, required: Sequence[str], has_table: bool) -> None:
        self.ignored: dict[str, str] = {}  # name -> the first file that has it
        self._required = [*(["class_key"] if has_table else []), *required]
        self._keep = tuple(name for name in required if name != "class_key")
        self._has_table = has_table

    def part(self, source: Source, named: Path) -> None:
        """Check a file of the corpus, which is `named` or lies in that folder."""
        path = Path(source.name)
        refuse_folders_above(source, named, CORPUS.own, takes_folders=True)
        in_folders = [name for name, _ in partitions(path.parent)]
        below = in_folders[len(partitions(named.parent)) :]
        # A file that is no corpus at all should hear that first.
        _require(source, in_folders, ["objective"])
        headers = [(f"the folder {path.parent}", tuple(below))], source.headers()
        self._vet(source, CORPUS, itertools.chain(*headers), offers_keep=True)
        _require(source, in_folders, self._required)
        if not self._has_table:
            _require_matrix(source, in_folders, ", or pass --constraints FILE")

    def table(self, source: Source) -> None:
        refuse_folders_above(source, Path(source.name), TABLE.own, takes_folders=False)
        self._vet(source, TABLE, source.headers(), offers_keep=False)
        _require(source, [], ["class_key"])
        _require_matrix(source, [], "")

    def _vet(
        self,
        source: Source,
        vocabulary: Vocabulary,
        headers: Iterable[tuple[str, tuple[str, ...]]],
        offers_keep: bool,
    ) -> None:
        for place, names in headers:
            try:
                unread = unread_names(vocabulary, names, self._keep, offers_keep)
            except Fault as fault:
                raise InputError(f"{place}, {fault}") from fault
            for name in unread:
                self.ignored.setdefault(name, source.name)


def _require(source: Source, in_folders: list[str], required: Sequence[str]) -> None:
    if (names := source.column_names()) is None:
        return
    for name in required:
        if not match_names([*names, *in_folders], [name]):
            listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
            raise InputError(f"{source.name}: column '{name}' is missing; the file has {listed}")


def _require_matrix(source: Source, in_folders: list[str], other_remedy: str) -> None:
    names = source.column_names()
    if names is None or match_names([*names, *in_folders], ["structure"]):
        return
    if not match_names(names, CONSTRAINT_COLUMNS):
        raise InputError(
            f"{source.name}: the constraint columns are missing; add a_indptr, a_indices and "
            f"a_data, or a_dense, with lower or upper, or name a structure{other_remedy}"
        )
