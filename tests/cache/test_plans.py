"""A stored plan belongs to one method, in one version."""

import numpy as np
import pytest

from amortize_cli.cache.origins import NO_ORIGIN
from amortize_cli.cache.plans import StoredPlan
from amortize_cli.cache.store import Store
from amortize_cli.methods.table import METHODS
from tests.cache.commands import CACHE
from tests.corpora import hard_corpus, solutions

VERSION = METHODS["compiled"].VERSION


def stored_plans(folder, fingerprint):
    return set(map(StoredPlan.from_record, Store(folder).read("plan", fingerprint)))


@pytest.mark.parametrize("method", [f"compiled/{VERSION + 1}", f"of-a-later-release/{VERSION}"])
@pytest.mark.parametrize("content", [b"no diagram", b""], ids=["a plan", "a failure"])
def test_another_name_or_version_is_ignored_and_kept(amortize, cli, tmp_path, method, content):
    corpus, elsewhere = hard_corpus("k.parquet", 40), tmp_path / "elsewhere"
    cold = cli.outcome("--cache", elsewhere, corpus=corpus)
    assert cold[0]["compilations"] == 1
    (fingerprint,) = Store(elsewhere).fingerprints("plan")
    (own,) = (plan for plan in stored_plans(elsewhere, fingerprint) if plan.content)

    store, foreign = Store(CACHE), StoredPlan(method, content, 1e18)
    store.add("plan", fingerprint, foreign.to_record() | {"origins": np.array([NO_ORIGIN])})
    store.flush()
    facts = cli.run(corpus=corpus)
    assert (facts["compilations"], solutions()) == (1, cold[1])
    amortize("cache", "compact")
    amortize("cache", "verify")
    assert stored_plans(CACHE, fingerprint) == {own, foreign}
    assert cli.run(corpus=corpus)["compilations"] == 0
