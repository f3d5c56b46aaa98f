from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from amortize_cli import synthetic

SAMPLES = Path(__file__).parents[1] / "data_samples"


def generate(folder, name, count, seed=0):
    synthetic.CORPORA[name](folder / "corpus.parquet", count, seed)
    return pq.read_table(folder / "corpus.parquet").to_pylist()


def constraint(row):
    shape = len(row["upper"]), len(row["objective"])
    matrix = sparse.csr_array((row["a_data"], row["a_indices"], row["a_indptr"]), shape)
    return LinearConstraint(matrix, row["lower"], row["upper"])


def allows(row, active):
    chosen = np.zeros(len(row["objective"]))
    chosen[active] = 1
    return np.min(constraint(row).residual(chosen)) >= 0


def class_of(row):
    return str([row[name] for name in ("a_indices", "a_data", "lower", "upper")])


@pytest.mark.parametrize("name", synthetic.CORPORA)
def test_the_seed_alone_decides(tmp_path, name):
    first = generate(tmp_path, name, 5)
    assert len(first) == 5
    assert generate(tmp_path, name, 5) == first
    assert generate(tmp_path, name, 5, seed=1) != first


@pytest.mark.parametrize("name", synthetic.CORPORA)
def test_programs_are_feasible(tmp_path, name):
    for row in generate(tmp_path, name, 5):
        zero = np.zeros(len(row["objective"]))
        assert milp(zero, constraints=constraint(row), integrality=1, bounds=(0, 1)).success


def test_gold_relations_obey_the_constraints(tmp_path):
    assert all(allows(row, row["gold"]) for row in generate(tmp_path, "relations", 30))


@pytest.mark.parametrize(("name", "classes"), [("knapsack", 3), ("drift", 1), ("unrepeated", 40)])
def test_number_of_classes(tmp_path, name, classes):
    assert len({class_of(row) for row in generate(tmp_path, name, 40)}) == classes


def test_parts_repeat_though_programs_do_not(tmp_path):
    rows = generate(tmp_path, "parts", 20)
    matrices = [constraint(row).A for row in rows]
    parts = {tuple(matrix[[i, i + 1]].data) for matrix in matrices for i in range(0, 10, 2)}
    assert len(parts) == 6
    assert len({class_of(row) for row in rows}) == 20


def test_the_srl_sample_is_shaped_like_real_data():
    rows = pq.read_table(SAMPLES / "synthetic-srl.parquet").to_pylist()
    broken = 0
    for row in rows:
        scores = np.reshape(row["objective"], (len(row["gold"]), -1))
        broken += not allows(row, scores.argmax(axis=1) + scores.shape[1] * np.arange(len(scores)))
    assert 0.07 < broken / len(rows) < 0.13
    answers = Counter(tuple(row["gold"]) for row in rows)
    assert sum(count for _, count in answers.most_common(10)) > len(rows) / 2


def test_the_samples_are_what_the_generators_write(tmp_path):
    synthetic.write_samples(tmp_path)
    assert {p.name for p in tmp_path.iterdir()} == {p.name for p in SAMPLES.glob("synthetic-*")}
    for fresh in tmp_path.iterdir():
        if fresh.suffix != ".parquet":
            assert fresh.read_text() == (SAMPLES / fresh.name).read_text()
            continue
        new, kept = pq.read_table(fresh), pq.read_table(SAMPLES / fresh.name)
        assert new.drop_columns("objective").equals(kept.drop_columns("objective"))
        # The last bit of exp() differs between processors.
        scores = [np.concatenate(table["objective"].to_numpy()) for table in (new, kept)]
        np.testing.assert_allclose(*scores, rtol=1e-6)
