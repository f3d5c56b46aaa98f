"""Turning scored words into a corpus that names its structure."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from amortize_cli.base.arrow import from_numpy, from_strings
from amortize_cli.base.errors import InputError
from amortize_cli.base.limits import MAX_OBJECTIVE_COEFFICIENT
from amortize_cli.formats.corpus_rows import (
    as_column,
    corpus_schema,
    objective_fault,
    write_batches,
)
from amortize_cli.formats.scores.softmax import softmax
from amortize_cli.formats.words.reference import Reference
from amortize_cli.formats.words.table import Sentences, WordsTable
from amortize_cli.structures import Tags, Tree

# The corpus remembers its labels, so that `export` needs no options again.
METADATA_KEY = b"amortize.words"


def import_words(
    table: WordsTable,
    path: Path,
    temperature: float | None = None,
    allow_unknown_gold: bool = False,
) -> int:
    """Write a program for each sentence of `table`, and return their number.

    With a `temperature`, the scores go through a softmax.
    """
    gold_columns = ("gold", "gold_missed") if allow_unknown_gold else ("gold",)
    schema = corpus_schema(
        "structure",
        *(gold_columns if table.has_gold else ()),
        id_type=table.id_type,
        key_type=pa.string(),
        objective_dtype=table.dtype,
        constraint_dtype=None,
    )
    labels = table.structure.labels if isinstance(table.structure, Tags) else None
    schema = schema.with_metadata({METADATA_KEY: json.dumps({"labels": labels})})
    reference = Reference(table, allow_unknown_gold)

    def batches() -> Iterator[pa.RecordBatch]:
        text = from_strings([table.structure.text])
        with tqdm(total=table.rows, delay=1, leave=False, disable=None) as progress:
            for sentences in table:
                sizes = np.bincount(sentences.rows, sentences.widths, sentences.block.size)
                codes = from_numpy(np.zeros(len(sizes), np.int32))
                columns = {
                    "id": as_column(sentences.ids, schema.field("id")),
                    "class_key": from_strings(_class_keys(sentences, table.has_lemmas)),
                    "objective": _lists(_objectives(sentences, temperature), sizes),
                    "structure": pa.DictionaryArray.from_arrays(codes, text),
                }
                if table.has_gold:
                    variables, counts, missed = reference.of(sentences)
                    columns["gold"] = _lists(variables.astype(np.int32), counts)
                    columns["gold_missed"] = from_numpy(missed.astype(np.int32))
                yield pa.record_batch([columns[name] for name in schema.names], schema=schema)
                progress.update(len(sizes))

    count = write_batches(path, batches(), schema)
    reference.warn()
    return count


def _class_keys(sentences: Sentences, has_lemmas: bool) -> list[str]:
    pairs = zip(sentences.block.cells("predicate"), sentences.lengths.tolist(), strict=True)
    return [f"{lemma or ''}/{length}" if has_lemmas else str(length) for lemma, length in pairs]


def _lists(values: np.ndarray, counts: np.ndarray) -> pa.Array:
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(from_numpy(offsets), from_numpy(values))


def _objectives(sentences: Sentences, temperature: float | None) -> np.ndarray:
    scores, widths, structure = sentences.scores, sentences.widths, sentences.structure
    starts = widths.cumsum() - widths
    loops = starts + sentences.positions + 1 if isinstance(structure, Tree) else starts[:0]
    scores[loops] = -np.inf
    if (at := objective_fault(scores, "max")) is not None:
        word = int(starts.searchsorted(at, "right")) - 1
        option = at - starts.item(word)
        name = repr(structure.labels[option]) if isinstance(structure, Tags) else f"head {option}"
        raise InputError(
            f"{sentences.place(word)}: the score for {name} is "
            f"{'null or NaN' if np.isnan(scores[at]) else scores[at]}: use a number up to "
            f"{MAX_OBJECTIVE_COEFFICIENT:g}, or rule it out with -Infinity"
        )
    if temperature is not None:
        problem = "every score is -Infinity: allow one, or drop the word if it is padding"
        scores = softmax(
            scores, widths, temperature, lambda word: f"{sentences.place(word)}: {problem}"
        )
    scores[loops] = 0
    return scores
