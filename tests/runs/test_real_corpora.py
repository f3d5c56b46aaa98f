"""The real corpora against optima that HiGHS computed, through a checker that shares no code."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.reference import check
from tests.corpora import report


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        *((name, "") for name in ("srl-test", "srl-test-logit", "knapsack", "relations", "drift")),
        *(
            ("srl-test", f"--scheme {name}")
            for name in ("baseline", "thm1", "thm2", "thm3", "margin")
        ),
        ("srl-test", "--scheme thm3 --eps 0.3"),
        ("srl-test", "--scheme top-k"),
        ("srl-test", "--scheme net"),
    ],
)
def test_real_corpora(amortize, shared, corpus, options):
    path = shared / f"corpora/{corpus}.parquet"
    amortize("run", path, "--out=out", "--baseline-sample=0", *options.split())
    optima = np.array(pq.read_table(shared / f"corpora/optima/{corpus}.parquet")["value"])
    exact = not any(word in options for word in ("eps", "top-k", "net"))
    assert check(path, "out/solutions.parquet", dict(enumerate(optima)), exact) == []
    if corpus == "srl-test" and (exact or "eps" in options):
        assert report()["f1"] == pytest.approx(79.9, abs=0.1)


def test_a_rerun_and_a_comparison_repeat_the_first_figures(amortize, shared):
    words = shared / "corpora/srl-test.parquet", "--scheme=thm3", "--eps=0.3"
    amortize("run", *words, "--out=first")
    amortize("run", *words, "--out=second")
    amortize("compare", *words, "--no-baseline", "--out=compared")
    reports = map(report, ("first", "second", "compared/1-thm3-1"))
    ((calls, _),) = {(facts["solver_calls"], facts["f1"]) for facts in reports}
    assert calls > 1000


@pytest.mark.parametrize(
    "options",
    [
        "auto",
        "baseline",
        "margin",
        *(f"thm{n}{flag}" for n in (1, 2, 3) for flag in ("", " --normalize")),
    ],
)
def test_no_exact_scheme_falls_into_a_trap(amortize, shared, options):
    for out in ("cold", "warm"):
        words = "--out", out, "--reuse-own-answers", "--scheme", *options.split()
        amortize("run", shared / "traps.jsonl", *words)
        assert (report(out)["f1"], list(report(out)["statuses"])) == (100, ["optimal"])
