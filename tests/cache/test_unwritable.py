"""A cache that cannot be written. These means stop root too, unlike permissions."""

import errno
import os
import resource
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import AmortizeError, Amortizer
from amortize_cli.cache import store
from tests.cache.commands import CACHE, contents
from tests.corpora import SRL_SAMPLE, hard_corpus, write

PICK = LinearConstraint(np.ones((1, 3)), 1, 1)


@contextmanager
def no_room_above(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["file", "below a file", "broken link"])
def blocked(request, cli):
    if request.param == "broken link":
        CACHE.symlink_to("nowhere/cache")
    else:
        CACHE.write_text("mine")
    yield ["--cache", CACHE / "below"] if request.param == "below a file" else []
    assert CACHE.is_symlink() or CACHE.read_text() == "mine"


@pytest.mark.parametrize("scheme", ["auto", "thm1"])
def test_a_run_finishes_with_one_warning(cli, blocked, caplog, scheme):
    words = hard_corpus("k.parquet", 200) if scheme == "auto" else SRL_SAMPLE, "--scheme", scheme
    assert cli.outcome(*words, *blocked) == cli.outcome(*words, "--no-cache")
    assert caplog.text.count("cannot save to the cache") == 1


def test_several_jobs_warn_once(cli, caplog, capfd):
    CACHE.write_text("mine")
    assert cli.run(SRL_SAMPLE, "--scheme=thm1", "--jobs=2")["statuses"] == {"optimal": 2300}
    assert (caplog.text + capfd.readouterr().err).count("cannot save") == 1


def test_warming_fails(amortize, blocked):
    (line,) = amortize("cache", "warm", "c.parquet", *blocked, status=1).stderr.splitlines()
    assert str(CACHE) in line and "folder" in line


def test_a_full_disk_spares_the_run_and_the_cache(amortize, cli, caplog):
    objectives = np.random.default_rng(0).random((60, 300)).tolist()
    pick = {"a_dense": [[1] * 300], "lower": [1], "upper": [1]}
    write("wide.parquet", [{"objective": objective, **pick} for objective in objectives])
    expected = cli.outcome("--scheme=thm1", "--cache=roomy", corpus="wide.parquet")
    amortize("cache", "warm", "wide.parquet", "--cache=roomy")
    amortize("cache", "compact", "--cache=roomy")
    with no_room_above(50_000):
        assert cli.outcome("--scheme=thm1", corpus="wide.parquet") == expected
        assert "cannot save" in amortize("cache", "warm", "wide.parquet", status=1).stderr
    assert caplog.text.count(os.strerror(errno.EFBIG)) == 1
    amortize("cache", "verify")
    amortize("cache", "warm", "wide.parquet")
    before = contents()
    with no_room_above(50_000):
        assert "cannot save" in amortize("cache", "compact", status=1).stderr
    assert before.items() <= contents().items()


@pytest.mark.parametrize("pending_bytes", [store.PENDING_BYTES, 0])
def test_save_fails_and_can_be_tried_again(tmp_path, monkeypatch, pending_bytes):
    monkeypatch.setattr(store, "PENDING_BYTES", pending_bytes)
    (folder := tmp_path / "cache").write_text("mine")
    amortizer = Amortizer("thm1", cache=folder)
    assert amortizer.solve([1, 2, 3], PICK).value == 3
    with pytest.raises(AmortizeError, match="cannot save to the cache"):
        amortizer.save()
    folder.unlink()
    amortizer.save()
    assert Amortizer("thm1", cache=folder).solve([1, 2, 4], PICK).source == "thm1"


def test_solving_goes_on_while_records_are_lost_and_save_admits_it(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "PENDING_BYTES", 0)
    (folder := tmp_path / "cache").write_text("mine")
    amortizer = Amortizer("thm1", cache=folder, memory=0)
    for most in range(1, 5):
        assert amortizer.solve([1] * 5, LinearConstraint([[1] * 5], ub=most)).value == most
    folder.unlink()
    with pytest.raises(AmortizeError, match="cannot save all"):
        amortizer.save()
