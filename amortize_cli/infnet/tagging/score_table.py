"""A tagger's scores, as the table that `amortize import tags` reads."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from amortize_cli.base.arrow_files import parquet_writer
from amortize_cli.base.files import published_output
from amortize_cli.infnet.tagging.data import Text
from amortize_cli.infnet.tagging.model import Tagger

GROUP_SENTENCES = 4096
TEXTS = pa.list_(pa.string())


def write_scores(model: Tagger, examples: Text, inference: str, path: Path) -> None:
    """Write Parquet if `path` is named so, and else JSON Lines."""
    columns = {"words": TEXTS, "scores": pa.list_(pa.list_(pa.float32()))}
    if examples.tags is not None:
        columns["gold"] = TEXTS
    elif any(sentence.tags for sentence in examples.sentences):
        logging.warning("only some of the files have tags, so the table has no `gold`")
    schema = pa.schema(columns, {"labels": json.dumps(model.tags)})
    groups = _groups(model, examples, inference, schema)
    with published_output(path) as draft:
        if path.suffix.lower() in (".parquet", ".pq"):
            with parquet_writer(draft, schema, write_page_checksum=True) as writer:
                for group in groups:
                    writer.write_table(group)
        else:
            rows = ({**row, "labels": model.tags} for group in groups for row in group.to_pylist())
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _groups(model: Tagger, examples: Text, inference: str, schema: pa.Schema) -> Iterator[pa.Table]:
    for start in range(0, len(examples), GROUP_SENTENCES):
        some = examples.subset(np.arange(start, min(start + GROUP_SENTENCES, len(examples))))
        scores = model.word_scores(some, inference)
        words = pa.FixedSizeListArray.from_arrays(np.concatenate(scores).ravel(), len(model.tags))
        columns = {
            "words": [sentence.tokens for sentence in some.sentences],
            "scores": pa.ListArray.from_arrays(np.cumsum([0, *map(len, scores)]), words),
            "gold": [sentence.tags for sentence in some.sentences],
        }
        yield pa.table(columns, schema)
