"""Reading a list of labels, from `--labels`, a column or Parquet metadata."""

from __future__ import annotations

import csv
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from amortize_cli.base.errors import InputError


def parse_labels(option: str | None) -> list[str] | None:
    """Read `--labels`: a list with commas, or a file with one label a line or a JSON list."""
    if option is None:
        return None
    try:
        text = (option if "," in option else Path(option).read_text("utf-8-sig")).strip()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"--labels {option} is neither a list such as A0,A1,O nor a readable UTF-8 file"
        ) from error
    if re.match(r'{\s*["\d]', text):
        raise InputError(f"--labels {option} is a mapping: list the labels in the scores' order")
    with suppress(InputError):
        return label_list(text.encode(errors="surrogatepass"))
    if re.fullmatch(r"\[[^\[\]]*\]", text):  # A shell has taken the quotes from a JSON list.
        text = text[1:-1]
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) == 1 and "," not in text:
        lines = text.split()
    labels = [label.strip() for line in lines for label in _on_line(line) if label.strip()]
    if not labels:
        raise InputError(f"--labels {option} holds no label: list them in the scores' order")
    return labels


def _on_line(line: str) -> list[str]:
    """A comma or a quotation mark by itself is a part of speech."""
    try:
        return [line] if len(line) <= 1 else next(csv.reader([line], skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"--labels holds no list ({error}): write one label a line") from error


def label_list(value: Any) -> list[str]:
    try:
        labels = json.loads(value) if isinstance(value, bytes) else value
    except (ValueError, RecursionError):
        labels = None
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise InputError(
            '`labels` must be a list of strings, such as ["A0", "A1", "O"]; reference labels go '
            "in `gold`"
        )
    return labels
