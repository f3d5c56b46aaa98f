"""The names in a table of scored candidates, and other people's names for parts of it."""

from __future__ import annotations

from amortize_cli.formats.column_names import Vocabulary
from amortize_cli.formats.scores.headers import FOREIGN, RULE_OUT, Headers
from amortize_cli.formats.srl.predicates import COLUMNS

_LEGAL = "(core|legal|allowed|valid|permitted|possible|frame)(roles?|args?|arguments|labels)"
_FOREIGN = {
    "constraints?|structures?": "The constraints are built in, and --without switches one off",
    **FOREIGN,
}
_ROW = Vocabulary(
    (*COLUMNS, "labels"),
    {
        f"{_LEGAL}(list|set)?|roles": "List the core roles of the verb's frame in 'core_roles'",
        "inclusive(ends?)?|ends?inclusive": "Drop it, and pass --inclusive-ends if it is true",
        "nulllabel": "Drop it, and pass --null-label",
        **_FOREIGN,
    },
)
_ENTRIES = {
    "candidates": Vocabulary(
        ("start", "end", "scores"),
        {
            f"{_LEGAL}|mask": RULE_OUT,
            "labels|roles": "Key the candidate's scores by label",
            **_FOREIGN,
        },
    ),
    "gold": Vocabulary(("start", "end", "label"), {}),
}
# Each of these lists stands in place of three columns, which are not read beside it.
_REPLACED = {
    "candidates": ("starts", "ends", "scores"),
    "gold": ("gold_starts", "gold_ends", "gold_labels"),
}
HEADERS = Headers(_ROW, _ENTRIES, _REPLACED)
