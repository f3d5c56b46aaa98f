"""The cache keeps its shards few by itself, and no run can tell."""

import errno
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer
from amortize_cli.base import clock
from amortize_cli.cache import merging
from amortize_cli.cache.merging import CROWD, TIERS
from amortize_cli.cache.replacing import sole_replacer
from amortize_cli.cache.store import Store
from amortize_cli.cache.view import Access, View
from tests.cache.commands import CACHE, contents
from tests.corpora import PICK_ONE, write


def names(folder):
    return {path.name for path in folder.glob("v*.parquet")}


def key(number):
    return number.to_bytes(16, "little")


def save_plan(folder, number, size=100, writer=None):
    """Be a run that learns one record, from an origin of its own."""
    view = View(folder, False, Access(writer=writer))
    view.begin((number + 1,))
    content = np.full(size, number % 256, np.uint8)
    record = {"method": content[:1], "content": content, "failed_budget": np.zeros(1)}
    view.add("plan", key(number), record)
    view.flush()


def plans(folder):
    store = Store(folder, read_only=True)
    found = [record for own in store.fingerprints("plan") for record in store.read("plan", own)]
    assert all((record["content"] == (record["origins"] - 1) % 256).all() for record in found)
    return sorted(record["origins"].item() - 1 for record in found)


@pytest.fixture
def almost_crowded(tmp_path):
    for number in range(CROWD - 1):
        save_plan(tmp_path, number)
    assert len(names(tmp_path)) == CROWD - 1
    return tmp_path


def test_hundreds_of_saves_leave_few_shards_and_rewrite_little(tmp_path):
    saves, size, sizes = 400, 10_000, {}
    for number in range(saves):
        save_plan(tmp_path, number, size)
        sizes |= {name: (tmp_path / name).stat().st_size for name in names(tmp_path)}
        assert len(names(tmp_path)) <= (CROWD - 1) * len(TIERS)
    assert plans(tmp_path) == list(range(saves))
    assert sum(sizes.values()) < len(TIERS) * saves * size * 1.2


def test_small_runs_keep_all_their_proofs_and_support(cli, tmp_path):
    classes = [LinearConstraint([[1] * 40], ub=most) for most in range(1, 31)]
    objective = np.random.default_rng(0).random(40)
    for constraints in classes:
        with Amortizer("thm1", cache=CACHE) as amortizer:
            amortizer.solve(objective, constraints)
    facts = cli.info()
    assert facts["shards"] < 2 * CROWD and facts["proofs"] == facts["support"] == 30
    reader = Amortizer("thm1", cache=CACHE)
    for most, constraints in enumerate(classes, 1):
        answer = reader.solve(objective, constraints)
        assert answer.source == "thm1"
        assert answer.value == pytest.approx(np.sort(objective)[-most:].sum())


def test_measurements_are_the_same_with_and_without_merging(cli, monkeypatch):
    rng, outcomes, shards = np.random.default_rng(0), [], []
    corpora = [
        write(f"{n}.jsonl", [{"objective": c, **PICK_ONE} for c in rng.random((6, 3)).tolist()])
        for n in range(2 * CROWD)
    ]
    for crowd in (2, 1000):
        monkeypatch.setattr(merging, "CROWD", crowd)
        shutil.rmtree(CACHE, ignore_errors=True)
        outcomes.append([cli.outcome("--scheme=thm1", corpus=one) for one in corpora * 2])
        shards.append(cli.info()["shards"])
        again = cli.run("--scheme=thm1", "--reuse-own-answers", corpus=corpora[0])
        assert again["cache_had_seen_corpus"] is True
    assert outcomes[0] == outcomes[1] and shards[0] <= 4 < 2 * CROWD < shards[1]


def test_a_resumed_run_knows_its_own_records_after_several_merges(tmp_path):
    save_plan(tmp_path, 0, writer="abc")
    for number in range(1, 3 * CROWD):
        save_plan(tmp_path, number)
    assert not list(tmp_path.glob("*-abc-*"))
    resumed = Store(tmp_path, writer="abc")
    assert resumed.read("plan", key(0)) and not resumed.loaded_from_others
    assert resumed.read("plan", key(1)) and resumed.loaded_from_others == {(2,)}


def test_large_shards_are_left_alone(tmp_path):
    for number in range(CROWD):
        save_plan(tmp_path, number, TIERS[-1])
    large = names(tmp_path)
    for number in range(CROWD, 2 * CROWD):
        save_plan(tmp_path, number)
    assert len(large) == CROWD and large < names(tmp_path) and len(names(tmp_path)) == CROWD + 1


def test_large_proofs_survive_a_merge(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "CROWD", 2)
    objectives = np.random.default_rng(0).random((400, 400))
    objectives[:, :3] += 1
    classes = [LinearConstraint(np.ones((1, 400)), least, 1) for least in (0, 1)]
    for constraints in classes:
        with Amortizer("thm1", cache=tmp_path) as writer:
            writer.solve_many(objectives, constraints)
    assert len(list(tmp_path.glob("*-evidence-*"))) == 1
    for constraints in classes:
        answers = Amortizer("thm1", cache=tmp_path).solve_many(objectives, constraints)
        assert set(answers.sources) == {"thm1"}
        assert answers.x.argmax(axis=1).tolist() == objectives.argmax(axis=1).tolist()


def test_a_held_lock_is_not_waited_for(almost_crowded):
    with sole_replacer(almost_crowded, wait=False):
        save_plan(almost_crowded, CROWD - 1)
    assert len(names(almost_crowded)) == CROWD
    save_plan(almost_crowded, CROWD)
    assert len(names(almost_crowded)) == 1 and plans(almost_crowded) == list(range(CROWD + 1))


def test_a_run_that_writes_nothing_merges_nothing(cli, monkeypatch):
    for number in range(CROWD - 1):
        save_plan(CACHE, number)
    monkeypatch.setattr(merging, "CROWD", 2)
    before = contents()
    cli.run("--scheme=thm1", "--read-only-cache")
    Amortizer("thm1", cache=CACHE).save()
    assert contents() == before and len(list(CACHE.iterdir())) == CROWD - 1


@pytest.mark.parametrize("step", ["write_shard", "retire", "sole_replacer"])
def test_a_failed_merge_harms_nothing_and_the_next_drops_its_copies(
    almost_crowded, monkeypatch, caplog, step
):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "no room")

    with monkeypatch.context() as patch:
        patch.setattr(merging, step, fail)
        save_plan(almost_crowded, CROWD - 1)
    assert set(plans(almost_crowded)) == set(range(CROWD)) and not caplog.text
    save_plan(almost_crowded, CROWD)
    assert plans(almost_crowded) == list(range(CROWD + 1))


def test_damage_is_not_given_a_new_checksum(almost_crowded, caplog):
    path = min(almost_crowded.glob("v*"))
    content = bytearray(path.read_bytes())
    content[content.index(b"parquet-cpp")] ^= 1  # which no page checksum covers
    path.write_bytes(content)
    for number in (CROWD - 1, CROWD):
        save_plan(almost_crowded, number)
    assert path.read_bytes() == content and len(names(almost_crowded)) <= 3
    assert "damaged cache shard" in caplog.text


def test_format_1_is_left_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "CROWD", 2)
    for name in ("format-1", "format-1-auto"):
        shutil.copytree(Path(__file__).parent / name / "cache", tmp_path, dirs_exist_ok=True)
    old = names(tmp_path)
    save_plan(tmp_path, 0), save_plan(tmp_path, 1)
    assert old < names(tmp_path) and len(names(tmp_path)) == len(old) + 1


def test_shards_that_only_their_owner_may_delete_are_not_copied(almost_crowded, monkeypatch):
    almost_crowded.chmod(0o1777)
    monkeypatch.setattr(os, "geteuid", lambda: almost_crowded.stat().st_uid + 1)
    save_plan(almost_crowded, CROWD - 1)
    assert len(names(almost_crowded)) == CROWD


def test_merging_is_off_the_inference_clock(almost_crowded, monkeypatch):
    readings, retire = Counter(), merging.retire

    def reading_the_clock(*arguments):
        readings[clock.now()] += 1
        retire(*arguments)
        readings[clock.now()] += 1

    monkeypatch.setattr(merging, "retire", reading_the_clock)
    save_plan(almost_crowded, CROWD - 1)
    assert list(readings.values()) == [2]
