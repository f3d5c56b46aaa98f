"""Every scheme, and every stage of `auto` on its own, held against all 2^n assignments."""

import pytest

from amortize_cli import Amortizer
from amortize_cli.methods.table import METHODS, SEARCHES
from amortize_cli.reuse.incumbent import CachedStart
from amortize_cli.reuse.theorems import Reuse
from amortize_cli.schedule import schemes
from amortize_cli.schedule.split import Split
from tests import truth
from tests.enumeration import APPROXIMATE, EXACT, SEEDS, hold_against_enumeration, name
from tests.workbench import only_stages


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_exact_schemes_prove_true_optima(options):
    sources = hold_against_enumeration(Amortizer(**options), SEEDS)
    own = {"auto": "relaxation", "baseline": "solver"}.get(options["scheme"], options["scheme"])
    assert own in sources


@pytest.mark.parametrize("options", APPROXIMATE, ids=name)
def test_approximate_schemes_are_feasible_with_true_bounds(options):
    assert options["scheme"] in hold_against_enumeration(Amortizer(**options), SEEDS, exact=False)


@pytest.mark.parametrize("options", EXACT, ids=name)
def test_no_bonus_or_penalty_blurs_the_other_scores(options):
    """A bonus of 1e9 must not make `optimal` mean "within 1"."""
    hold_against_enumeration(Amortizer(**options), SEEDS[::2], stream=truth.outsized_objectives)


@pytest.mark.parametrize("options", EXACT + APPROXIMATE, ids=name)
def test_sums_that_overflow_admit_no_forbidden_variable_and_no_false_bound(options):
    amortizer, exact = Amortizer(**options), options in EXACT
    hold_against_enumeration(amortizer, SEEDS[::4], exact, truth.masked_objectives)


@pytest.mark.parametrize(
    ("kept", "source"),
    [
        *((method, method) for method in METHODS if method not in SEARCHES),
        (Split, "relaxation"),
        (Reuse, "thm1"),
        (CachedStart, "solver"),
    ],
)
def test_each_stage_of_auto_is_exact_without_the_others(monkeypatch, lp_for_all, kept, source):
    """On tiny programs the first stages answer everything, which would hide the later ones."""
    monkeypatch.setitem(schemes.SCHEMES, "auto", only_stages(kept))
    amortizer = Amortizer()
    seeds = range(2 * len(SEEDS))
    assert source in hold_against_enumeration(amortizer, seeds)
    assert source in hold_against_enumeration(amortizer, seeds, stream=truth.outsized_objectives)
    hold_against_enumeration(amortizer, SEEDS[::4], stream=truth.masked_objectives)
    assert bool(amortizer.counts["decomposed"]) == (kept is Split)


@pytest.mark.parametrize("first", APPROXIMATE, ids=name)
def test_a_cache_first_used_by_an_approximate_run_proves_nothing_false(tmp_path, first):
    seeds = SEEDS[: len(SEEDS) // 4]
    with Amortizer(cache=tmp_path, **first) as amortizer:
        hold_against_enumeration(amortizer, seeds, exact=False)
    for scheme in ("thm1", "thm3", "margin"):
        amortizer = Amortizer(scheme, cache=tmp_path, read_only=True)
        assert "thm1" in hold_against_enumeration(amortizer, seeds)
