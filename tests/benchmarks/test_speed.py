"""Which corpora the benchmark picks, and how it sums them up."""

import pytest

from benchmarks import speed
from benchmarks.catalog import ALWAYS_SYNTHETIC, Catalog
from benchmarks.sections.leads import Standing, summary


def test_a_folder_adds_its_real_corpora_but_not_its_copies_of_families(tmp_path):
    for name in ("drift", "lineup", "ewt.scores"):
        (tmp_path / f"{name}.parquet").touch()
    corpora = Catalog(tmp_path, tmp_path)
    assert corpora.names == ["drift", *ALWAYS_SYNTHETIC]
    assert corpora.label("drift") == "drift"
    assert Catalog(None, tmp_path).label("drift") == "drift (synthetic)"


def test_a_lead_is_over_the_best_peer():
    report = {"inference_seconds": 2.0, "instances": 10**6}
    standing = Standing(report, {"expert": 40, "batched": 20}, specialist=1)
    assert (standing.general_lead, standing.lead) == (10, 0.5)
    assert summary({"a": 8, "b": 0.5}) == "worst 0.500 on b, geometric mean 2.00, best 8.00 on a"


@pytest.mark.parametrize("words", ["--corpus nowhere", "--corpus lineup --only paper"])
def test_asking_for_what_cannot_run_is_a_failure(words):
    with pytest.raises(SystemExit) as stop:
        speed.main(words.split())
    assert stop.value.code
