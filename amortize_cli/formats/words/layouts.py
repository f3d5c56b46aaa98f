"""The columns of a tagger's or a parser's scores, and other people's names for parts of them."""

from __future__ import annotations

from amortize_cli.formats.column_names import Vocabulary
from amortize_cli.formats.scores.cells import as_list
from amortize_cli.formats.scores.headers import FOREIGN, RULE_OUT, Headers
from amortize_cli.formats.scores.records import Record
from amortize_cli.formats.scores.survey import Layout, keys_of

COLUMNS = ("id", "words", "length", "position", "predicate", "scores", "gold")
_FOREIGN = {
    "(attention|word|token|pad|padding|valid)?masks?|padding|(seq|sequence)(len|length)s?": (
        "Cut the padding from 'scores', and drop it"
    ),
    "(start|end)?transitions?(scores|matrix)?": "Only words are scored; --forbid bans a transition",
    "constraints?|structures?|rules|(many|multi|single)roots?": "Choose the rules by the options",
    "(allowed|legal|valid)labels": RULE_OUT,
    **FOREIGN,
}


def _score_keys(record: Record) -> set[str]:
    return set() if record["scores"] is None else keys_of(as_list(record["scores"], "scores"))


def _layout(*more: str) -> Layout:
    headers = Headers(Vocabulary((*COLUMNS, *more), _FOREIGN), {}, {})
    return Layout("sentence", headers, (("scores",),), ("gold",), _score_keys if more else None)


TAGS, ARCS = _layout("labels"), _layout()
