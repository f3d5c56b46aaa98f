"""The finished work of an unfinished run: one *segment* file for each batch of rows.

Segments are named by their rows and published by rename, so any number of workers can write
them, and the folder alone says what is left. A batch that is under way has a partial segment,
which lists the rows that it holds.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from amortize_cli.base.arrow_files import local_file
from amortize_cli.base.errors import AmortizeError
from amortize_cli.base.files import published

ROW_COLUMN = "amortize:row"
_NAME = re.compile(r"(\d+)-(\d+)\.(whole|partial)")


class Segment(NamedTuple):
    start: int
    stop: int
    state: str  # "whole", "partial", or "missing" for rows that no file holds

    @property
    def name(self) -> str:
        return f"{self.start}-{self.stop}.{self.state}"


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @property
    def lease(self) -> Path:
        """Workers go on for as long as this file exists."""
        return self.folder / "lease"

    @property
    def notes(self) -> Path:
        """Where workers leave lines for the user."""
        return self.folder / "notes"

    def count_finished(self) -> int:
        def rows(segment: Segment) -> int:
            if segment.state != "partial":
                return (segment.stop - segment.start) * (segment.state == "whole")
            return sum(n for key, n in self.header(segment)[1].items() if key.startswith("status:"))

        return sum(map(rows, self.cover(0, 1 << 62)))

    def cover(self, start: int, stop: int) -> Iterator[Segment]:
        """Tile the rows start to stop, each exactly once, with the segments that hold them."""
        matches = (_NAME.fullmatch(path.name) for path in self.folder.iterdir())
        found = [Segment(int(match[1]), int(match[2]), match[3]) for match in matches if match]
        for segment in sorted(found, key=lambda s: (s.start, s.state != "whole", -s.stop)):
            if start <= segment.start and segment.stop <= stop:
                if start < segment.start:
                    yield Segment(start, segment.start, "missing")
                yield segment
                start = segment.stop
        if start < stop:
            yield Segment(start, stop, "missing")

    def write(self, segment: Segment, table: pa.Table, counts: Counter[str]) -> None:
        table = table.replace_schema_metadata({"counts": json.dumps(counts)})
        with (
            published(self.folder / segment.name) as draft,
            local_file(draft, "w") as sink,
            pa.ipc.new_file(sink, table.schema) as writer,
        ):
            writer.write_table(table)
        if segment.state == "whole":
            (self.folder / segment._replace(state="partial").name).unlink(missing_ok=True)

    def header(self, segment: Segment) -> tuple[pa.Schema, Counter[str]]:
        schema = self._open(segment).schema
        return schema.remove_metadata(), Counter(json.loads(schema.metadata[b"counts"]))

    def table(self, segment: Segment) -> pa.Table:
        return self._open(segment).read_all()

    def _open(self, segment: Segment) -> pa.ipc.RecordBatchFileReader:
        path = self.folder / segment.name
        try:
            return pa.ipc.open_file(local_file(path))
        except pa.ArrowInvalid as error:
            raise AmortizeError(f"{path} is damaged: delete it, and resume again") from error
