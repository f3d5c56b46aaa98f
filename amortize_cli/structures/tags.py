"""One label a word, under rules for spans, semantic roles and the user's own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.limits import MAX_TAG_LABELS
from amortize_cli.problem.constraints import Rows, Separator
from amortize_cli.structures import tag_rules
from amortize_cli.structures.base import Structure
from amortize_cli.structures.roles import is_core, need_of, respell
from amortize_cli.structures.spans import (
    BEGIN,
    INSIDE,
    OUTSIDE,
    Tag,
    marks_ends,
    names_spans,
    read_tags,
)
from amortize_cli.structures.tag_rules import NO_NEED, TagRules

RULES = ("none", "bio", "srl")
Transition = tuple[str | None, str | None]


class Tags(Structure):
    """One label for each word. Variable `word * len(labels) + label` says that it takes that one.

    Parameters
    ----------
    labels
        In the order of the scores. A mapping from 0, 1, ... such as `id2label` serves too.
    rules
        `"none"`. `"bio"`: spans are well formed under BIO, BIOES or BILOU, as the labels suggest.
        `"srl"`: also, each core role begins at most once, `R-X` needs an `X`, and `C-X` an earlier
        `X`. The default is `"bio"` if a label starts with `B-`, and else `"none"`.
    forbidden
        Pairs of labels, of which the second may not follow the first. None is the start or the end.
    at_most_once
        Labels that at most one word may take, or types of span that may begin at most once.
    """

    def __init__(
        self,
        labels: Iterable[str] | Mapping[int, str],
        rules: str | None = None,
        *,
        forbidden: Iterable[Transition] = (),
        at_most_once: Iterable[str] = (),
    ) -> None:
        self.labels = _names("labels", _in_order(labels))
        if not isinstance(rules, str | None) or rules not in (None, *RULES):
            raise SettingsError(f"rules is {rules!r}: use 'none', 'bio' or 'srl'")
        self.forbidden = _transitions(forbidden)
        self.at_most_once = tuple(sorted(set(_names("at_most_once", at_most_once))))
        # Users write `Tags(labels)` inside their loops, so what follows from it is kept.
        made = _make(self.labels, rules, self.forbidden, self.at_most_once)
        self.rules, self.tags, self.tables = made
        self.layout = f"[words, {len(self.labels)} labels]"

    def arguments(self) -> dict[str, Any]:
        own = {"forbidden": self.forbidden, "at_most_once": self.at_most_once}
        given = {name: list(value) for name, value in own.items() if value}
        return {"labels": list(self.labels), "rules": self.rules, **given}

    def shape(self, length: int) -> tuple[int, ...]:
        return length, len(self.labels)

    def variables(self, length: int) -> int:
        return length * len(self.labels)

    def length_of(self, variables: int) -> int | None:
        length, rest = divmod(variables, len(self.labels))
        return None if rest else length

    def rows(self, length: int) -> Rows:
        return tag_rules.as_rows(self.tables, length)

    def separator(self, length: int) -> Separator | None:
        if tag_rules.states_needs(self.tables, length):
            return None
        return partial(tag_rules.unmet_needs, self.tables)

    def objectives(self, scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scores.reshape(-1), np.arange(len(scores)) * self.variables(scores.shape[1])


def _in_order(labels: Any) -> Any:
    if isinstance(labels, set | frozenset):
        raise InputError("labels: a set has no order; give a list in the order of the scores")
    if not isinstance(labels, Mapping):
        return labels
    if set(labels) != set(range(len(labels))):
        raise InputError("labels: give a list in the order of the scores, or a mapping from 0 on")
    return [labels[number] for number in range(len(labels))]


def _names(argument: str, names: Any) -> tuple[str, ...]:
    try:
        listed = None if isinstance(names, str) else tuple(names)
        "".join(listed)  # type: ignore[arg-type]
    except TypeError:
        raise InputError(f"{argument}: give a list of strings, such as ['O', 'B-PER']") from None
    return listed or ()


def _transitions(forbidden: Any) -> tuple[Transition, ...]:
    pairs = list(forbidden) if np.iterable(forbidden) else [forbidden]
    for pair in pairs:
        is_pair = (
            isinstance(pair, list | tuple)
            and len(pair) == 2
            and set(map(type, pair)) != {type(None)}
        )
        if not is_pair or not all(name is None or isinstance(name, str) for name in pair):
            raise InputError(f"forbidden: holds {pair!r:.80}; give pairs such as ('DT', 'VB')")
    return tuple(sorted({(first, second) for first, second in pairs}, key=repr))


@lru_cache(64)
def _make(
    labels: tuple[str, ...],
    rules: str | None,
    forbidden: tuple[Transition, ...],
    at_most_once: tuple[str, ...],
) -> tuple[str, list[Tag], TagRules]:
    numbers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
    if not 0 < len(labels) <= MAX_TAG_LABELS:
        raise InputError(f"there are {len(labels):,} labels: give 1 to {MAX_TAG_LABELS:,}")
    if len(numbers) < len(labels):
        twice = next(label for at, label in enumerate(labels) if numbers[label] != at)
        raise InputError(f"label {twice!r} is listed twice: give each score its own label")
    rules = rules or ("bio" if names_spans(labels) else "none")
    tags = [Tag(OUTSIDE, "")] * len(labels) if rules == "none" else read_tags(labels)
    if rules != "none" and not any(tag.begins for tag in tags):
        raise InputError(f"the rules {rules!r} need labels such as 'B-X': use the rules 'none'")
    may_follow, numbers[None] = _well_formed(tags), len(labels)
    for pair in forbidden:
        if unknown := [name for name in pair if name not in numbers]:
            raise InputError(f"forbidden: {unknown[0]!r} is not a label; use those of the scores")
        may_follow[numbers[pair[0]], numbers[pair[1]]] = False

    sets = _Sets(len(labels))
    if rules == "srl":
        _add_role_rules(sets, tags)
    for name in at_most_once:
        beginning = [at for at, tag in enumerate(tags) if tag.begins and tag.kind == name]
        if name not in numbers and not beginning:
            raise InputError(f"at_most_once: {name!r} is not a label; use those of the scores")
        sets.once.add(sets.number([numbers[name]] if name in numbers else beginning))
    return rules, tags, sets.rules(may_follow)


def _well_formed(tags: list[Tag]) -> np.ndarray:
    """The edges of a sentence count as outside."""
    edged = [*tags, Tag(OUTSIDE, "")]
    kinds = np.unique([tag.kind for tag in edged], return_inverse=True)[1]
    is_open = np.array([tag.part in (BEGIN, INSIDE) for tag in edged])[:, None]
    may_close = ~is_open if marks_ends(tags) else True
    continues = np.array([tag.continues for tag in edged])
    return np.where(continues, is_open & (kinds[:, None] == kinds), may_close)


class _Sets:
    def __init__(self, width: int) -> None:
        self._numbers: dict[tuple[int, ...], int] = {}
        self.once: set[int] = set()
        self.need, self.is_earlier = np.full(width, NO_NEED), np.zeros(width, bool)

    def number(self, labels: list[int]) -> int:
        return self._numbers.setdefault(tuple(labels), len(self._numbers))

    def rules(self, may_follow: np.ndarray) -> TagRules:
        members = np.zeros((len(self._numbers), len(self.need)), bool)
        for labels, number in self._numbers.items():
            members[number, list(labels)] = True
        is_once = np.isin(np.arange(len(members)), list(self.once))
        return TagRules(may_follow, members, is_once, self.need, self.is_earlier)


def _add_role_rules(sets: _Sets, tags: list[Tag]) -> None:
    beginning: dict[str, list[int]] = {}
    for label, tag in enumerate(tags):
        if tag.begins:
            beginning.setdefault(respell(tag.kind), []).append(label)
    for role, labels in beginning.items():
        if is_core(role):
            sets.once.add(sets.number(labels))
        elif need := need_of(role):
            sets.need[labels] = sets.number(beginning.get(need.role, []))
            sets.is_earlier[labels] = need.is_earlier
