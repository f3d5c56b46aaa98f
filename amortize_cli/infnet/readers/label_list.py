"""Which attributes of an ARFF file are labels: Mulan's XML list, or MEKA's ``-C``."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.readers.arff import Table, unquoted

_REST_OF_NAME = r"(?:$|[^a-z]|train|test|dev|val)"


def find_labels(table: Table, label_list: Path | None = None) -> list[str]:
    """Return the labels of `label_list`, or else of the list that belongs to `table`."""
    if label_list:
        return read_label_list(label_list)
    lists = sorted(path for path in table.path.parent.iterdir() if path.suffix.lower() == ".xml")
    # bibtex-train.arff goes with bibtex.xml.
    stem = table.path.stem
    namesakes = [
        path for path in lists if re.match(rf"(?i){re.escape(path.stem)}{_REST_OF_NAME}", stem)
    ]
    if namesakes:
        return read_label_list(max(namesakes, key=lambda path: len(path.stem)))
    if meka := re.search(r"-C\s+(-?[1-9]\d*)", table.relation):
        count = int(meka[1])
        return table.attributes[:count] if count > 0 else table.attributes[count:]
    if len(lists) == 1:
        return read_label_list(lists[0])
    raise InputError(
        f"{table.path} does not say which attributes are labels: put Mulan's label list "
        f"beside it as {table.path.stem}.xml, or pass --labels FILE"
    )


def read_label_list(path: Path) -> list[str]:
    """Read every ``<label name="...">``, at any depth of a hierarchy."""
    remedy = 'write <labels><label name="..."/>...</labels>'
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not XML ({error}): {remedy}") from error
    names = [element.get("name", "") for element in root.iterfind(".//{*}label")]
    if not names or not all(names):
        raise InputError(f"{path} is not a list of named labels: {remedy}")
    # Published lists keep the backslashes with which the ARFF file escapes a name.
    return list(dict.fromkeys(map(unquoted, names)))
