"""Choosing a format, and sending the report to standard output or to a file."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from amortize_cli.base.errors import require_extra
from amortize_cli.base.files import check_output, published_output
from amortize_cli.reports import markup, records, terminal
from amortize_cli.reports.results import Section

FORMATS = ("table", "markdown", "csv", "json", "latex", "html")
SUFFIXES = {
    ".md": "markdown",
    ".csv": "csv",
    ".json": "json",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}
# Into a pipe or a file, each row stays on one line.
UNLIMITED_WIDTH = 1 << 20


@dataclass(frozen=True)
class Output:
    format: str
    path: Path | None

    @classmethod
    def checked(
        cls, format: str | None, path: Path | None, force: bool, inputs: Iterable[Path]
    ) -> Output:
        """Fail now, not after the work, if the report could not be delivered."""
        format = format or SUFFIXES.get(path.suffix.lower() if path else "", "table")
        if format == "html":
            require_extra("plot", "matplotlib")
        if path is not None:
            check_output(path, force, inputs)
        return cls(format, path)

    def send(self, sections: Sequence[Section]) -> None:
        text = self._render(sections)
        if self.path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
        else:
            with published_output(self.path) as draft:
                draft.write_text(text, encoding="utf-8")
            print(f"Wrote {self.path}", file=sys.stderr)

    def _render(self, sections: Sequence[Section]) -> str:
        if self.format == "table":
            width = shutil.get_terminal_size((UNLIMITED_WIDTH, 0)).columns
            return terminal.render(sections, UNLIMITED_WIDTH if self.path else width)
        if self.format == "html":
            from amortize_cli.reports.html.page import page

            return page(sections)
        return {
            "markdown": markup.markdown,
            "latex": markup.latex,
            "csv": records.as_csv,
            "json": records.as_json,
        }[self.format](sections)
