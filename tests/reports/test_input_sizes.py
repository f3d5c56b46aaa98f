"""Sizes in words and candidates, and tag n-grams, in `inspect` and on the page alike."""

import json
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli import synthetic
from amortize_cli.reports.html import evidence
from amortize_cli.reports.redundancy import tag_ngrams
from amortize_cli.reports.runs import read_run
from amortize_cli.structures import Clusters, Tags
from tests.corpora import write


def findings(amortize, *words):
    return json.loads(amortize("inspect", *words, "--json").stdout)


def counted(sentences):
    each = [
        Counter(tuple(tags[at : at + n]) for tags in sentences for at in range(len(tags) - n + 1))
        for n in range(1, 11)
    ]
    return [(n, seen.total(), len(seen)) for n, seen in enumerate(each, 1) if seen]


@pytest.mark.parametrize("longest", [0, 4, 30])
def test_ngrams_never_cross_a_sentence(longest):
    rng = np.random.default_rng(longest)
    sentences = [rng.integers(3, size=n) for n in rng.integers(longest + 1, size=50)]
    active = np.concatenate([3 * np.arange(len(tags)) + tags for tags in sentences])
    assert tag_ngrams(np.array([*map(len, sentences)]), active, 3) == counted(sentences)


@pytest.mark.parametrize(
    ("kind", "make", "unit"),
    [
        ("tags", synthetic.tag_scores, "words"),
        ("arcs", synthetic.arc_scores, "words"),
        ("srl", synthetic.srl_scores, "candidates"),
    ],
)
def test_each_task_is_counted_in_its_own_unit(amortize, tmp_path, monkeypatch, kind, make, unit):
    monkeypatch.setattr("amortize_cli.formats.solutions_reader.BATCH_NUMBERS", 160)
    rows = [*make(60)]
    amortize("import", kind, write("scores.jsonl", rows), "-o", "c.parquet")
    amortize("run", "c.parquet", "--out", "out", "--no-cache")
    answers = pq.read_table("out/solutions.parquet")["active"].to_pylist()
    instances = Counter(len(row[unit]) for row in rows)
    distinct = Counter(map(len, {*map(tuple, answers)}))
    expected = [(size, instances[size], distinct[size]) for size in sorted(instances)]
    tags = [np.array(active) % len(synthetic.TAG_LABELS) for active in answers]
    ngrams = counted(tags) if kind == "tags" else []

    found, text = findings(amortize, "c.parquet"), amortize("inspect", "c.parquet").stdout
    keys = "size", "instances", "distinct_solutions"
    assert [tuple(map(size.get, keys)) for size in found["by_size"]] == expected
    assert [tuple(each.values()) for each in found["tag_ngrams"]] == ngrams
    assert f"{unit.capitalize()}  Instances" in text and ("n-grams" in text) == bool(ngrams)

    redundancy, _, ruler, on_page = evidence.solution_counts(read_run(tmp_path / "out"))
    variables, *counts = redundancy.by_size()
    assert [*zip(map(ruler.size, variables), *counts, strict=True)] == expected
    assert (f"{ruler.unit}s", on_page) == (unit, ngrams)


def test_only_answered_sentences_have_ngrams(amortize, tmp_path):
    tagged = {"structure": Tags(["A", "B"]).text, "objective": [1, 0, 0, 1, 1, 0]}
    others = [tagged | {"required": [0, 1]}, tagged | {"sense": "up"}]
    words = write("c.jsonl", [*others, tagged]), "--on-error", "skip"
    expected = [(1, 3, 2), (2, 2, 2), (3, 1, 1)]
    assert [tuple(each.values()) for each in findings(amortize, *words)["tag_ngrams"]] == expected
    amortize("run", *words, "--out", "out")
    assert evidence.solution_counts(read_run(tmp_path / "out")).ngrams == expected


def blocks(count, width, **changes):
    matrix = np.kron(np.eye(count), np.ones(width)).tolist()
    rows = {"a_dense": matrix, "lower": [1] * count, "upper": [1] * count}
    return {"objective": [*range(count * width)], **rows, **changes}


def structured(structure, length):
    return {"structure": structure.text, "objective": [1.0] * structure.variables(length)}


@pytest.mark.parametrize(
    ("programs", "unit", "sizes"),
    [
        ([blocks(2, 3), blocks(4, 3), blocks(0, 3)], "candidates", [0, 2, 4]),
        ([blocks(2, 3), blocks(2, 3)], "variables", [6]),
        ([blocks(2, 3), blocks(2, 4)], "variables", [6, 8]),
        ([blocks(2, 3), blocks(3, 3, lower=[1, 1, 0])], "variables", [6, 9]),
        ([blocks(2, 3), {"objective": [1] * 9, "a_dense": []}], "variables", [6, 9]),
        ([blocks(2, 3), structured(Tags([*"ABC"]), 3)], "variables", [6, 9]),
        ([structured(Tags([*"AB"]), 3), structured(Tags([*"ABC"]), 2)], "variables", [6]),
        ([structured(Clusters(), 4)], "members", [4]),
    ],
)
def test_a_unit_must_fit_every_program(amortize, programs, unit, sizes):
    found = findings(amortize, write("c.jsonl", programs))
    assert (found["size_unit"], [size["size"] for size in found["by_size"]]) == (unit, sizes)


def test_of_many_sizes_the_smallest_keep_their_own_rows(amortize):
    corpus = write("c.jsonl", [structured(Tags([*"AB"]), length) for length in range(1, 81)])
    table = amortize("inspect", corpus).stdout.split("\n\n")[2].splitlines()[3:]
    sizes, instances = zip(*(line.split()[:2] for line in table), strict=True)
    assert (len(table), sizes[:5], sum(map(int, instances))) == (24, (*"12345",), 80)
