"""Every format says which figures rest on the corpus's own earlier answers."""

import csv
import io
import re

import pytest

from amortize_cli.reports.summary import summary
from amortize_cli.runs.options import RunOptions
from tests.corpora import report

CASES = {
    "yes": ({"cache_had_seen_corpus": True}, True, "*"),
    "no": ({"cache_had_seen_corpus": False}, False, ""),
    "unknown": ({"cache_had_seen_corpus": None}, None, "?"),
    "first release, warm": ({}, None, "?"),
    "first release, cold": ({"cache_entries_at_start": 0}, False, ""),
}


@pytest.mark.parametrize(("keys", "seen", "sign"), CASES.values(), ids=CASES)
def test_every_format(amortize, rows, stored_run, keys, seen, sign):
    stored_run("runs/a", **{"cache_entries_at_start": 9, "solver_calls": 3, "f1": 12.34} | keys)
    for format in ("table", "markdown", "latex", "html"):
        text = amortize("report", "--format", format).stdout.replace("\\*", "*")
        assert re.findall(r"(?:666\.7|12\.34)([*?]?)", text) == [sign, sign]
        assert ("own earlier answers" in text) == bool(sign)
    assert rows("report")[0]["cache_had_seen_corpus"] is seen
    (line,) = csv.DictReader(io.StringIO(amortize("report", "--format=csv").stdout))
    assert line["cache_had_seen_corpus"] == ("" if seen is None else str(seen))


def test_a_comparison_can_be_asked_to_use_them(amortize, rows, corpus):
    amortize("cache", "warm", corpus)
    found = rows("compare", corpus, "--scheme=thm1", "--reuse-own-answers")
    figures = [(row["solver_calls"], row["cache_had_seen_corpus"]) for row in found]
    assert figures == [(80, False), (0, True)]


def test_a_finished_run_of_the_first_release_is_summarised(amortize, stored_run):
    stored_run("runs/a", cache_entries_at_start=9)
    assert "perhaps from this corpus's own earlier answers" in summary(
        report("runs/a"), RunOptions(())
    )
