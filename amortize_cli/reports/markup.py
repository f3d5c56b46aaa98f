"""Markdown and LaTeX tables, in which every name stays text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from amortize_cli.reports.cells import (
    cells,
    columns,
    folded_heading,
    notes,
    printable,
    reading_notes,
    shares,
    working_notes,
)
from amortize_cli.reports.results import Result, Section

_MARKDOWN = str.maketrans(
    {char: f"\\{char}" for char in "\\`*_[]|~#$@:"} | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\ensuremath{\sim}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': "''",
    }
)


def markdown(sections: Sequence[Section]) -> str:
    def line(texts: Iterable[str]) -> str:
        return f"| {' | '.join(text.translate(_MARKDOWN) for text in texts)} |"

    blocks = []
    for section in sections:
        named = columns(section.metric)
        table = [
            line(column.heading for column in named),
            f"| {' | '.join('---:' if column.numeric else '---' for column in named)} |",
            *(line(cells(result)) for result in section.results),
        ]
        remarks = [f"- {note.translate(_MARKDOWN)}" for note in notes(section)]
        blocks += [[f"### {printable(section.title).translate(_MARKDOWN)}"], table, remarks]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def latex(sections: Sequence[Section]) -> str:
    """One float for each section. It needs no package."""
    tables, taken = [], Counter[str]()
    for section in sections:
        name = "-".join(re.findall("[a-z0-9]+", section.corpus.stem.lower())) or "amortize"
        taken[name] += 1
        tables.append(_latex_table(section, f"tab:{name}" + f":{taken[name]}" * (taken[name] > 1)))
    return "\n".join(tables)


def _latex_table(section: Section, label: str) -> str:
    def escaped(text: str) -> str:
        return text.translate(_LATEX).replace("--", "-{}-")

    def heading(name: str) -> str:
        return "\\shortstack[r]{\\strut " + r"\\".join(folded_heading(name)) + "}"

    def row(result: Result) -> str:
        kind, algorithm, *numbers, _ = map(escaped, cells(result))
        answered = ", ".join(f"\\mbox{{{escaped(share)}}}" for share in shares(result))
        texts = (
            kind,
            f"\\raggedright {algorithm}",
            *map(_stacked, numbers),
            f"\\raggedright {answered}",
        )
        return " & ".join(texts) + r" \tabularnewline"  # \raggedright takes over the short form.

    headings = [heading(name) if numeric else name for name, numeric in columns(section.metric)]
    rows = map(row, section.results)
    caption = " ".join([f"Inference on {printable(section.corpus.stem)}.", *reading_notes(section)])
    lines = [
        *(f"% {escaped(note)}" for note in [printable(section.title), *working_notes(section)]),
        r"\begin{table*}",
        r"\centering\scriptsize\setlength{\tabcolsep}{1.75pt}",
        r"\begin{tabular}{@{}lp{0.15\linewidth}rrrrrrp{0.215\linewidth}@{}}",
        r"\hline",
        " & ".join(headings) + r" \tabularnewline",
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        f"\\caption{{{escaped(caption)}}}",
        f"\\label{{{label}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _stacked(number: str) -> str:
    """Beside its figure, a range would make the table wider than a page."""
    if " (" not in number:
        return number
    return r"\begin{tabular}[t]{@{}r@{}}" + number.replace(" (", r"\\\tiny(") + r"\end{tabular}"
