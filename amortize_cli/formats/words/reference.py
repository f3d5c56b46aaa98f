"""From gold labels or heads to the variables of a corpus's `gold`, and what no answer can match."""

from __future__ import annotations

import logging
from collections import Counter

import numpy as np

from amortize_cli.base.errors import InputError
from amortize_cli.formats.words.gold import GoldLabels, gold_heads
from amortize_cli.formats.words.table import Sentences, TagsTable, WordsTable
from amortize_cli.structures import Tags, Tree
from amortize_cli.structures.spans import tag_of
from amortize_cli.structures.tag_spans import NO_TAG, find_spans, labels_of_span
from amortize_cli.structures.tree import ROOT

_UNKNOWN = "%d gold %s have labels without scores, and count as missed; the first is at %s"
_STRAY = "%d gold %s lack their B- label, and begin as conlleval reads them; the first is at %s"
_ROOTS = "%d gold %s are a further root, which only --many-roots allows; the first is at %s"
_WORDS, _SPANS = "word(s)", "span(s)"
_LABELS_SHOWN = 5

logger = logging.getLogger(__name__)


class Reference:
    def __init__(self, table: WordsTable, allow_unknown: bool) -> None:
        self._labels = GoldLabels(table) if isinstance(table, TagsTable) else None
        self._allow_unknown = allow_unknown
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], str] = {}

    def of(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the gold variables, and each row's number of those and of missed items."""
        picks, missed = self._picks(sentences)
        words = np.flatnonzero(picks != NO_TAG)
        counts = (np.bincount(sentences.rows[w], None, len(sentences.ids)) for w in (words, missed))
        return (sentences.positions * sentences.widths + picks)[words], next(counts), next(counts)

    def warn(self) -> None:
        for (warning, unit), place in self._places.items():
            logger.warning(warning, self._counts[warning, unit], unit, place)

    def _picks(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Return each word's label or head, and the first word of each item that is missed."""
        structure = sentences.structure
        if isinstance(structure, Tree):
            roots = np.flatnonzero((heads := gold_heads(sentences)) == ROOT)
            if not structure.many_roots:
                further = roots[1:][np.diff(sentences.rows[roots]) == 0]
                self._note(_ROOTS, _WORDS, sentences, further)
            return heads, roots[:0]
        assert self._labels is not None
        labels, known = self._labels.of(sentences), structure.labels
        unknown = np.flatnonzero(labels >= len(known))
        if len(unknown) and not self._allow_unknown:
            shown = ", ".join(known[:_LABELS_SHOWN]) + ", ..." * (len(known) > _LABELS_SHOWN)
            raise InputError(
                f"{sentences.place(unknown[0])}: the gold label "
                f"{self._labels.names[labels[unknown[0]]]!r:.80} is not among the labels of the "
                f"scores ({shown}): spell them alike, or pass --allow-unknown-gold to count it as "
                "missed"
            )
        if structure.rules != "none":
            return self._spans(sentences, structure, labels, self._labels.names)
        labels[unknown] = NO_TAG
        self._note(_UNKNOWN, _WORDS, sentences, unknown)
        return labels, unknown

    def _spans(
        self, sentences: Sentences, structure: Tags, labels: np.ndarray, names: list[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """A span with an unknown label is spelled in known ones, or else is missed as a whole."""
        tags = [*structure.tags, *map(tag_of, names[len(structure.tags) :])]
        first, last, _, is_argument = find_spans(tags, labels, sentences.lengths)
        is_stray = np.array([tag.continues for tag in tags])[labels[first]]
        self._note(_STRAY, _SPANS, sentences, first[is_stray])
        unknown = np.flatnonzero(labels >= len(structure.tags))
        has_unknown = unknown.searchsorted(first) < unknown.searchsorted(last, "right")
        picks, is_missed = labels.copy(), np.zeros(len(first), bool)
        picks[unknown] = NO_TAG
        # Stray ones too, lest they run on from a span that is spelled anew.
        for span in np.flatnonzero(has_unknown | (is_stray & has_unknown.any())).tolist():
            words = picks[first[span] : last[span] + 1]
            spelled = labels_of_span(structure.tags, tags[labels[first[span]]].kind, len(words))
            if spelled or has_unknown[span]:
                words[:], is_missed[span] = spelled or NO_TAG, not spelled
        self._note(_UNKNOWN, _SPANS, sentences, missed := first[is_missed & is_argument])
        return picks, missed

    def _note(self, warning: str, unit: str, sentences: Sentences, words: np.ndarray) -> None:
        if len(words):
            self._counts[warning, unit] += len(words)
            self._places.setdefault((warning, unit), sentences.place(words[0]))
