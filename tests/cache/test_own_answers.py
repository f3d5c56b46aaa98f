"""A measurement never rests on the corpus's own earlier answers, unless it says so.

A second `thm3` run once reported a speedup of 589 where the first had 2.12.
"""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.optimize import LinearConstraint

from amortize_cli import Amortizer, write_corpus
from amortize_cli.cache import evidence, store
from amortize_cli.cache.origins import Overlap, program_hashes
from amortize_cli.runs import worker
from tests.cache.commands import CACHE, contents
from tests.corpora import PICK_ONE, SRL_SAMPLE, hard_corpus, solutions, write

THM3 = "--scheme=thm3", "--eps=0.3"
FREQUENT = "--scheme=most-frequent", "--support=3"
MEASURING = [
    THM3,
    FREQUENT,
    ("--scheme=thm1", "--classes=key"),
    ("--scheme=thm2",),
    ("--scheme=margin",),
    ("--scheme=top-k", "--support=2"),
]


def sample(path, start, stop):
    Path(path).parent.mkdir(exist_ok=True)
    pq.write_table(pq.read_table(SRL_SAMPLE)[start:stop], path)
    return path


@pytest.mark.parametrize("scheme", [*MEASURING, ("--scheme=net", "--support=40")], ids=" ".join)
def test_the_same_command_gives_the_same_answers_and_counts(amortize, cli, scheme):
    first, stored = cli.outcome(*scheme), contents()
    assert "Cache: cold\n" in cli.summary and first[0]["solver_calls"] > 0
    assert cli.outcome(*scheme) == first and "Cache: cold; left out" in cli.summary
    assert contents() == stored
    cli.run()
    amortize("cache", "warm", "c.parquet")
    amortize("cache", "compact")
    assert cli.outcome(*scheme) == cli.compared(*scheme) == first


@pytest.mark.parametrize("kind", ["knapsack", "parts", "unrepeated"])
def test_auto_reuses_its_own_work_and_says_so_but_not_in_a_comparison(amortize, cli, kind):
    hard_corpus("c.parquet", 60, kind)
    first = cli.outcome()
    assert cli.run()["cache_had_seen_corpus"] is True
    assert "Solver calls: 0, from this corpus's own earlier answers" in cli.summary
    assert "Cache: warm" in cli.summary
    amortize("cache", "warm", "c.parquet")
    assert cli.compared("--scheme=auto") == first


def test_auto_is_marked_for_a_copy_and_not_for_another_corpus(cli):
    hard_corpus("c.parquet", 200)
    rows = pq.read_table("c.parquet").to_pylist()
    cli.run(corpus=write("early.parquet", rows[:100]))
    later = cli.run(corpus=write("late.parquet", rows[100:]))
    assert (later["compilations"], later["cache_had_seen_corpus"]) == (0, False)
    assert cli.run(corpus=write("copy.jsonl", rows[:100]))["cache_had_seen_corpus"] is True


def as_minimisations(rows):
    return [row | {"objective": [-c for c in row["objective"]], "sense": "min"} for row in rows]


def as_printed(rows):
    return [row | {"objective": [float(f"{c:.9g}") for c in row["objective"]]} for row in rows]


COPIES = {
    "moved": lambda rows: shutil.copy("c.parquet", "moved.parquet"),
    "regrouped": lambda rows: write("d.parquet", rows, row_group_size=37, compression="gzip"),
    "printed": lambda rows: write("d.jsonl", as_printed(rows)),
    "negated": lambda rows: write("d.parquet", as_minimisations(rows)),
    "renumbered": lambda rows: write("d.parquet", [row | {"id": "x"} for row in rows]),
    "reordered": lambda rows: write("d.parquet", rows[::-1]),
    "thinned": lambda rows: write("d.parquet", rows[::12]),
    "extended": lambda rows: sample("d.parquet", 0, 700),
    "shifted": lambda rows: sample("d.parquet", 180, 480),
}


@pytest.mark.parametrize("copy", COPIES)
def test_the_same_programs_are_recognised_in_another_file(amortize, cli, copy):
    corpus = COPIES[copy](pq.read_table("c.parquet").to_pylist())
    amortize("cache", "warm", "c.parquet")
    for scheme in (THM3, FREQUENT):
        assert cli.outcome(*scheme, corpus=corpus) == cli.outcome(
            *scheme, "--no-cache", corpus=corpus
        )
    assert cli.run(*THM3, "--reuse-own-answers", corpus=corpus)["cache_had_seen_corpus"] is True


def test_saving_a_corpus_again_adds_no_support_and_no_proof(cli):
    cli.run("--scheme=thm1")
    stored = contents()
    cli.run("--scheme=thm1", corpus=write("d.jsonl", pq.read_table("c.parquet").to_pylist()))
    assert contents() == stored


def test_equal_programs_in_separate_files_each_count(cli):
    Path("parts").mkdir()
    for row in range(5):
        write(f"parts/{row}.jsonl", [{"id": row, "objective": [3, 1, 2], **PICK_ONE}])
    for _ in range(2):
        assert cli.run(*FREQUENT, corpus="parts")["sources"] == {"solver": 3, "most-frequent": 2}


@pytest.mark.parametrize("scheme", [THM3, FREQUENT], ids=" ".join)
def test_other_corpora_teach_the_same_whatever_else_the_cache_holds(amortize, cli, scheme):
    other = sample("other.parquet", 1000, 2000)
    cold = cli.outcome(*scheme)
    amortize("cache", "warm", other, "--cache=clean")
    warm = cli.outcome(*scheme, "--cache=clean")
    assert warm[0]["solver_calls"] < cold[0]["solver_calls"] and "Cache: warm" in cli.summary
    amortize("cache", "warm", "c.parquet")
    amortize("cache", "warm", other)
    assert cli.outcome(*scheme) == cli.compared(*scheme) == warm
    amortize("cache", "compact")
    assert cli.outcome(*scheme)[0] == warm[0]


def test_of_a_folder_only_the_files_that_were_seen_are_left_out(amortize, cli):
    seen, _ = sample("parts/a.parquet", 0, 150), sample("parts/b.parquet", 150, 300)
    other = sample("other.parquet", 1000, 1500)
    amortize("cache", "warm", other, "--cache=clean")
    amortize("cache", "warm", other, seen)
    clean = cli.outcome(*THM3, "--cache=clean", corpus="parts")
    assert cli.outcome(*THM3, corpus="parts") == clean
    assert clean != cli.outcome(*THM3, "--no-cache", corpus="parts")


def test_compaction_lets_no_corpus_stand_in_for_another(amortize, cli):
    """Theorem 1 derives both the strong objective and the query from the weak one."""
    weak, strong, query = ([{"objective": [top, 1, 1], **PICK_ONE}] for top in (2, 3, 4))
    amortize("cache", "warm", write("strong.jsonl", strong))
    amortize("cache", "warm", write("weak.jsonl", weak))
    amortize("cache", "compact")
    facts = cli.run("--scheme=thm1", corpus=write("c.jsonl", [*query, *weak]))
    assert (facts["cache_entries_at_start"], solutions()["source"]) == (1, ["thm1", "solver"])


@pytest.mark.parametrize("scheme", [THM3, ("--scheme=top-k", "--support=1")], ids=" ".join)
def test_the_order_of_the_shards_changes_no_answer(amortize, cli, monkeypatch, scheme):
    for start in (500, 1000, 1500):
        amortize("cache", "warm", sample("other.parquet", start, start + 300))
    forwards, listed = cli.outcome(*scheme), store.list_shards
    monkeypatch.setattr(store, "list_shards", lambda folder: listed(folder)[::-1])
    assert cli.outcome(*scheme) == forwards


def test_a_run_gets_back_what_it_learned_itself_after_an_eviction(cli, monkeypatch):
    objective = np.random.default_rng(0).random(200).tolist()
    rows = [
        {"objective": objective, "a_dense": [list(range(1, 201))], "upper": [capacity]}
        for capacity in range(50, 90)
    ]
    Path("parts").mkdir()
    write("parts/0.jsonl", rows), write("parts/1.jsonl", rows[::-1])
    words = "--scheme=thm1", "--memory=1"
    first = cli.outcome(*words, corpus="parts")
    assert first[0]["sources"] == {"solver": 40, "thm1": 40}
    monkeypatch.setattr(worker, "CACHE_SAVE_SECONDS", -1)
    assert cli.run(*words, corpus="parts")["classes"] > 40
    assert cli.outcome(*words, corpus="parts") == cli.compared(*words, corpus="parts") == first


def test_no_job_sees_the_earlier_answers(amortize, cli):
    alone = cli.run("--scheme=thm1", corpus=SRL_SAMPLE)["solver_calls"]
    together = cli.run("--scheme=thm1", "--jobs=2", corpus=SRL_SAMPLE)
    assert together["solver_calls"] > 0.9 * alone and together["cache_entries_at_start"] == 0


def test_taking_turns_does_not_grow_the_cache(cli):
    other, sizes = sample("other.parquet", 1000, 1300), []
    for _ in range(4):
        cli.run(*THM3), cli.run(*THM3, corpus=other)
        sizes.append(cli.info()["bytes"])
    assert sizes[-1] == sizes[-2]


def test_records_that_are_left_out_count_towards_the_limit_on_disk_only(cli, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_PROOFS", 3)
    rows = [{"objective": [9 - row, 1, 0], **PICK_ONE} for row in range(6)]
    write("c.jsonl", rows * 2)
    first = cli.outcome("--scheme=thm1", corpus="c.jsonl")
    assert cli.outcome("--scheme=thm1", corpus="c.jsonl") == first
    cli.run("--scheme=thm1", corpus=write("d.jsonl", rows[::-1]))
    assert cli.info()["proofs"] == 3


def test_what_the_api_learned_is_left_out_if_it_answered_this_corpus(cli):
    with Amortizer("thm1", cache=CACHE) as amortizer:
        amortizer.solve([2, 1, 1], LinearConstraint([[1, 1, 1]], 1, 1))
    for top, source in ((3, "thm1"), (2, "solver")):
        write("c.jsonl", [{"objective": [top, 1, 1], **PICK_ONE}])
        assert cli.run("--scheme=thm1", corpus="c.jsonl")["sources"] == {source: 1}


def test_without_its_list_of_programs_an_origin_is_left_out(amortize, cli):
    amortize("cache", "warm", "c.parquet")
    next(CACHE.glob("*-programs-*")).unlink()
    copy = sample("d.parquet", 0, 299)
    assert cli.outcome(*THM3, corpus=copy) == cli.outcome(*THM3, "--no-cache", corpus=copy)


def test_program_hashes_are_those_that_caches_have_stored():
    def by_hand(objective):
        sign = next((np.sign(score) for score in objective if score), 1)
        total = 0
        for k, word in enumerate((np.float32(objective) * np.float32(sign) + 0).view(np.uint32)):
            mix = ((k + 1) << 32 | int(word)) * 0xBF58476D1CE4E5B9 % 2**64
            mix = (mix ^ mix >> 32) * 0x94D049BB133111EB % 2**64
            total += mix ^ mix >> 29
        return total % 2**64

    objectives = [[0.1, -2, 0], [], [-0.0, -1, np.inf], [0, 1, -np.inf], [-2, 0.1, 0], [0], [0, 0]]
    offsets = np.cumsum([0, *map(len, objectives)])
    hashes = program_hashes(np.concatenate(objectives), offsets).view(np.uint64).tolist()
    assert hashes == [by_hand(objective) for objective in objectives]
    assert len(set(hashes)) == len(objectives) - 1


@pytest.mark.parametrize("batch", [1, 7, 500, 2000])
def test_chance_repeats_do_not_make_two_corpora_one_however_they_are_read(batch):
    corpus = np.arange(1001)
    listed = {
        1: np.append(corpus[::5], np.arange(2000, 9000)),
        2: np.append(corpus[500:800], np.arange(2000, 9000)),
        3: np.append(corpus[:10], np.arange(2000, 2020)),
    }
    overlap = Overlap(listed, len(corpus))
    for start in range(0, len(corpus), batch):
        overlap.add(corpus[start : start + batch])
    assert overlap.same_content == {2, 3}


@pytest.mark.parametrize("scheme", ["thm1", "auto"])
def test_a_small_file_that_shared_its_batch_is_still_recognised(cli, scheme):
    rng = np.random.default_rng(0)
    weights = rng.integers(100, 1000, (5, 24))
    rows = LinearConstraint(weights, ub=weights.sum(1) // 2)
    Path("many").mkdir()
    for number in range(12):
        write_corpus(f"many/{number}.parquet", weights.mean(0) + 50 * rng.random((5, 24)), rows)
    cli.run(corpus="many")
    write_corpus("fresh.parquet", rng.random((30, 24)) - 0.8, rows)
    facts = cli.run("many/7.parquet", "--scheme", scheme, corpus="fresh.parquet")
    if scheme == "auto":
        assert facts["sources"]["thm1"] > 0 and facts["cache_had_seen_corpus"] is True
    else:
        assert facts["solver_calls"] == 35 and facts["cache_had_seen_corpus"] is False
