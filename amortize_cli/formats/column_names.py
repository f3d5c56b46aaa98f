"""The names that a reader does not read: which are notes, and which are part of a program."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache

from amortize_cli.formats.corpus.source import match_names
from amortize_cli.problem.faults import Fault

# A corpus's own, which a table of scores would seem to pass on.
RESERVED = {"require[ds]?": "To require a label, give the others a score of -Infinity"}
# Every shorter name is one slip away from many that mean something else.
SHORTEST_MISSPELLED = 4
# Close to a name that matters, but far more likely meant as they stand.
# fmt: off
_ORDINARY_WORDS = frozenset({
    "age", "bold", "cold", "data", "end", "flower", "fold", "games", "good", "hold", "label",
    "loser", "name", "named", "old", "power", "score", "scored", "scorer", "slower", "sold",
    "star", "stars", "start", "stats", "stores", "tense", "tower", "word", "works",
    "constraint_name",
})
# fmt: on


class Vocabulary:
    """The columns of one kind of table.

    `foreign` maps a pattern for other people's names to advice. It is matched against a name's
    letters and digits, in lower case.
    """

    def __init__(self, own: Iterable[str], foreign: Mapping[str, str]) -> None:
        self.own, self.foreign = tuple(own), dict(foreign)

    def advice(self, name: str) -> str | None:
        """Say what to write for a name that is not ours, or None if it looks like a note."""
        if _folded(name) in _ORDINARY_WORDS:
            return None
        letters = _letters(name)
        for pattern, advice in self.foreign.items():
            if re.fullmatch(pattern, letters):
                return advice
        for own in self.own:
            if _is_near(letters, _letters(own)):
                return f"Rename it to '{own}'"
        return None


@lru_cache(1024)
def unread_names(
    vocabulary: Vocabulary,
    names: tuple[str, ...],
    keep: tuple[str, ...] = (),
    offers_keep: bool = False,
) -> tuple[str, ...]:
    """Return the `names` that are neither ours nor kept, or raise a `Fault` if one is no note."""
    kept = match_names(names, keep)
    for wanted in (*vocabulary.own, *keep):
        twins = [name for name in names if _folded(name) == _folded(wanted)]
        if wanted in twins:
            # The exact spelling is read. Beside one of ours, another is a note only if it is kept.
            is_ours = wanted in vocabulary.own
            twins = [n for n in twins if n == wanted or (is_ours and n not in keep)]
            twins.sort(key=lambda name: name != wanted)
        if len(twins) > 1:
            raise Fault(twins[1], f"repeats the column {twins[0]!r}; keep only one of them")
    unread = [n for n in names if _folded(n) not in vocabulary.own and n not in kept.values()]
    if suspects := [name for name in unread if vocabulary.advice(name)]:
        name, *others = dict.fromkeys(suspects)
        also = f" (nor {_listed(others)})" if others else ""
        keeping = f"pass --keep {shlex.quote(name)}" if offers_keep else "drop it"
        raise Fault(
            name,
            f"is not read{also}, but looks like part of the program. {vocabulary.advice(name)}. "
            f"If it is only a note, {keeping} or rename it to {'note_' + name!r}",
        )
    return tuple(unread)


def describe_ignored(files_by_name: Mapping[str, str]) -> Iterator[str]:
    """Yield warnings that name each column once, with the first file that has it."""
    names_by_file: dict[str, list[str]] = {}
    for name, file in files_by_name.items():
        names_by_file.setdefault(file, []).append(name)
    for file, names in names_by_file.items():
        yield f"ignoring the column{'s' * (len(names) > 1)} {_listed(names)} of {file}"


def _folded(name: str) -> str:
    return name.strip().lower()


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _is_near(name: str, own: str) -> bool:
    """Tell whether at most one letter is added, dropped, changed or swapped with the next."""
    if len(own) < SHORTEST_MISSPELLED or name == f"n{own}":  # n_words only counts them.
        return False
    same = next((at for at in range(len(own)) if name[at : at + 1] != own[at]), len(own))
    rest, own_rest = name[same:], own[same:]
    swapped = rest[1::-1] + rest[2:]
    return own_rest in (rest[1:], swapped) or own_rest[1:] in (rest, rest[1:])
