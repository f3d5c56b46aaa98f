"""Turning scored candidates into a corpus."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus_rows import CorpusRow, corpus_schema, write_rows
from amortize_cli.formats.scores.cells import errors_at
from amortize_cli.formats.scores.softmax import softmax
from amortize_cli.formats.srl.constraints import FAMILIES, Span, srl_constraints
from amortize_cli.formats.srl.labels import LabelSet
from amortize_cli.formats.srl.predicates import Predicate
from amortize_cli.formats.srl.scores import ScoresTable
from amortize_cli.structures.roles import is_core, is_propbank, is_verb

# The corpus remembers how its scores were read, so that `export` needs no options again.
METADATA_KEY = b"amortize.srl"

logger = logging.getLogger(__name__)


def import_srl(
    table: ScoresTable,
    path: Path,
    temperature: float | None = None,
    families: frozenset[str] = FAMILIES,
) -> int:
    """Write a program for each predicate of `table`, and return their number.

    With a `temperature`, the scores go through a softmax.
    """
    labels = table.labels
    if families & {"unique", "legal"} and not any(map(is_core, labels.roles)):
        logger.warning("no label is a core role such as A0 or ARG0, so any role may repeat")
    schema = corpus_schema(
        "names",
        *(("gold", "gold_missed", "unscored") if table.has_gold else ()),
        id_type=table.id_type,
        key_type=pa.string() if table.has_lemmas else None,
        objective_dtype=table.dtype,
        constraint_dtype=np.float32,
    )
    reading = {
        "labels": labels.names,
        "null_label": labels.names[labels.null],
        "inclusive_ends": table.inclusive_ends,
    }
    schema = schema.with_metadata({METADATA_KEY: json.dumps(reading)})
    return write_rows(path, _programs(table, temperature, families), schema)


def span_name(label: str, span: Span) -> str:
    """Name a variable after its label and the slice of words that it covers."""
    return f"{label}[{span[0]}:{span[1]}]"


def _programs(
    table: ScoresTable, temperature: float | None, families: frozenset[str]
) -> Iterator[CorpusRow]:
    labels = table.labels
    unscored = [i for i, role in enumerate(labels.roles) if i == labels.null or is_verb(role)]
    gold_roles: Counter[str] = Counter()
    for place, predicate in tqdm(table, total=table.rows, delay=1, leave=False, disable=None):
        gold_roles.update(_scored_gold(predicate).values())
        spans = predicate.spans
        with errors_at(place):
            row = CorpusRow(
                constraints=srl_constraints(
                    labels, spans, predicate.legal_roles, families, predicate.position
                ),
                objective=_objective(predicate.scores, temperature),
                id=predicate.id,
                class_key=f"{predicate.lemma or ''}/{len(spans)}",
                names=pa.concat_arrays([_names(labels, span) for span in spans]) if spans else [],
            )
            if table.has_gold:
                row.gold, row.gold_missed = _gold_variables(predicate, labels)
                row.unscored = [c * len(labels) + i for c in range(len(spans)) for i in unscored]
        yield row
    _check_gold_roles(gold_roles, table)


def _check_gold_roles(counts: Counter[str], table: ScoresTable) -> None:
    """A model may lack a rare role. If it lacks them all, the two are spelled differently."""
    unknown = [role for role, _ in counts.most_common() if role not in table.labels.index]
    if unknown and len(unknown) == len(counts) and not any(map(is_propbank, unknown)):
        raise InputError(
            f"{table.path}: no gold label (such as {unknown[0]}) is among the labels of the "
            f"scores ({', '.join(table.labels.names[:5])}): spell them alike"
        )
    if unknown:
        logger.warning(
            "%d gold argument(s) have a label without scores, such as %s, and count as missed",
            sum(counts[role] for role in unknown),
            unknown[0],
        )


@lru_cache(16384)
def _names(labels: LabelSet, span: Span) -> pa.Array:
    return pa.array([span_name(label, span) for label in labels.names], pa.string())


def _objective(scores: np.ndarray, temperature: float | None) -> np.ndarray:
    if temperature is None:
        return scores.ravel()
    refusal = "every score of candidate {} is -inf: leave it out".format
    return softmax(scores.ravel(), np.full(*scores.shape), temperature, refusal)


def _scored_gold(predicate: Predicate) -> dict[Span, str]:
    return {span: role for span, role in (predicate.gold or {}).items() if not is_verb(role)}


def _gold_variables(predicate: Predicate, labels: LabelSet) -> tuple[list[int], int]:
    """Return the reference answer, and how many of its arguments no variable covers."""
    if predicate.gold is None:
        raise InputError(
            "other rows have gold arguments but this one has none, which would distort F1: "
            "give it a list (empty if it has no arguments), or import it from another file"
        )
    gold = _scored_gold(predicate)
    wanted = [
        labels.index.get(gold[span], labels.null) if span in gold else labels.null
        for span in predicate.spans
    ]
    covered = sum(label != labels.null for label in wanted)
    variables = [candidate * len(labels) + label for candidate, label in enumerate(wanted)]
    return variables, len(gold) - covered
