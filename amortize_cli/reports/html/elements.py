"""The pieces of HTML. Every text that enters the page passes through `text` here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from amortize_cli.reports.cells import cells, columns, count, percent, printable, shares
from amortize_cli.reports.html.drawing import Chart, Key
from amortize_cli.reports.html.style import OTHER_COLOUR, SOURCE_COLOURS
from amortize_cli.reports.results import Result, Section


def text(content: str) -> str:
    return escape(printable(content))


def tag(name: str, content: str) -> str:
    return f"<{name}>{text(content)}</{name}>"


def remarks(notes: Sequence[str]) -> str:
    items = "".join(tag("li", note) for note in notes)
    return f'<ul class="notes">{items}</ul>' if notes else ""


def table(section: Section) -> str:
    named = columns(section.metric)

    def row(name: str, contents: Iterable[str]) -> str:
        boxes = (
            f'<{name} class="{"number" if numeric else "words"}" data-heading="{heading}">'
            f"{content}</{name}>"
            for (heading, numeric), content in zip(named, contents, strict=True)
        )
        return f"<tr>{''.join(boxes)}</tr>\n"

    def contents(result: Result) -> list[str]:
        # A line may break between two shares, but not inside one.
        answered = ", ".join(tag("span", share) for share in shares(result))
        return [*map(text, cells(result)[:-1]), answered]

    head = row("th", (column.heading for column in named))
    body = "".join(row("td", contents(result)) for result in section.results)
    whole = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f'<div class="scroll" tabindex="0">{whole}</div>'


def source_bars(results: Sequence[Result]) -> str:
    used = {name for result in results for name in result.sources}
    colours = {name: colour for name, colour in SOURCE_COLOURS.items() if name in used}
    colours |= dict.fromkeys(sorted(used - colours.keys()), OTHER_COLOUR)
    bars = []
    for result in results:
        sources, total = result.sources, sum(result.sources.values())
        pieces = "".join(
            f'<span style="width:{100 * rows / total:.3f}%;background:{colour}" '
            f'title="{text(f"{name}: {count(rows)} ({percent(rows, total)})")}"></span>'
            for name, colour in colours.items()
            if (rows := sources.get(name))
        )
        described = text(", ".join(shares(result)))
        bar = f'<div class="bar" role="img" aria-label="{described}">{pieces}</div>'
        bars.append(tag("div", result.label) + bar)
    keys = [Key(name, colour, "solid") for name, colour in colours.items()]
    return f'<div class="bars">{"".join(bars)}</div>{_legend(keys, ".75rem")}'


def figure(title: str, chart: Chart, caption: str) -> str:
    image = f'<div role="img" aria-label="{text(title)}">{chart.svg}</div>'
    parts = tag("h4", title), image, _legend(chart.legend, "3px"), tag("figcaption", caption)
    return f"<figure>{''.join(parts)}</figure>\n"


def _legend(keys: Sequence[Key], thickness: str) -> str:
    items = (
        f'<li><i style="border-top:{thickness} {dashes} {colour}"></i>{text(label)}</li>'
        for label, colour, dashes in keys
    )
    return f'<ul class="legend">{"".join(items)}</ul>'
