import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from amortize_cli.base.errors import AmortizeError, InputError
from amortize_cli.formats import corpus_rows
from amortize_cli.formats.corpus_writer import write_corpus

AT_MOST_ONE = LinearConstraint([[1, 1, 0], [0, 1, 1]], ub=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corpus.parquet"


def test_every_column_comes_back(path):
    count = write_corpus(
        path,
        np.array([[1, 2, 3], [4, np.inf, 6]]),
        AT_MOST_ONE,
        sense="min",
        offset=2.5,
        ids=np.array([7, 9]),
        names=["a", "b", "c"],
        class_keys=["k", "k"],
        gold=[[0, 2], []],
        unscored=[[1], [1]],
        gold_missed=[0, 3],
    )
    assert count == 2
    assert pq.read_table(path).to_pylist()[1] == {
        "id": 9,
        "class_key": "k",
        "objective": [4, np.inf, 6],
        "a_indptr": [0, 2, 4],
        "a_indices": [0, 1, 1, 2],
        "a_data": [1, 1, 1, 1],
        "lower": [-np.inf, -np.inf],
        "upper": [1, 1],
        "sense": "min",
        "offset": 2.5,
        "names": ["a", "b", "c"],
        "gold": [],
        "unscored": [1],
        "gold_missed": 3,
    }


def test_programs_may_differ_in_size_and_constraints(path):
    constraints = [
        AT_MOST_ONE,
        LinearConstraint(sparse.coo_array(([1, 2], ([0, 0], [1, 1])), shape=(1, 2)), 1, 3),
        LinearConstraint(np.zeros((0, 1))),
    ]
    write_corpus(
        path, [[1, 2, 3], [4, 5], [6]], constraints, names=[list("abc"), list("de"), ["f"]]
    )
    table = pq.read_table(path).to_pydict()
    assert table["a_data"] == [[1, 1, 1, 1], [3], []]
    assert table["a_indptr"] == [[0, 2, 4], [0, 1], [0]]
    assert table["names"] == [list("abc"), list("de"), ["f"]]


def test_float32_keeps_its_width(path):
    narrow = np.float32([[0.1, 0.6]]), np.float32(-np.inf), np.float32(0.7)
    write_corpus(path, np.ones((1, 2), np.float32), narrow)
    schema = pq.read_schema(path)
    for column in ("objective", "a_data", "upper"):
        assert schema.field(column).type.value_type == pa.float32()


@pytest.mark.parametrize("limit", [0.7, np.float32(0.7)])
def test_float32_beside_float64_keeps_its_meaning(amortize, path, limit):
    """At face value, the float32 of 0.1 + 0.6 exceeds 0.7, and that of 3e10 + 1e10 exceeds 4e10."""
    matrix = sparse.csr_array(np.float32([[0.1, 0.6], [3e10, 1e10]]))
    write_corpus(path, [[1, 1]], LinearConstraint(matrix, 0, [limit, 4e10]))
    amortize("run", path, "--out", "run")
    assert pq.read_table("run/solutions.parquet")["value"].to_pylist() == [2]


def test_an_integer_bound_is_never_rounded(path):
    with pytest.raises(InputError, match="would round integers"):
        write_corpus(path, [[1]], ([[1]], 0, 2**53 + 1))


def test_large_programs_get_small_row_groups(path, monkeypatch):
    monkeypatch.setattr(corpus_rows, "GROUP_NUMBERS", 60)
    objectives = np.arange(30.0).reshape(10, 3)
    write_corpus(path, objectives, AT_MOST_ONE)
    assert pq.ParquetFile(path).num_row_groups == 4
    assert pq.read_table(path)["objective"].to_pylist() == objectives.tolist()


def test_damage_is_noticed(path):
    write_corpus(path, np.random.default_rng(0).random((500, 3)), AT_MOST_ONE)
    damaged = bytearray(path.read_bytes())
    damaged[5000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(OSError, match="checksum"):
        pq.read_table(path, page_checksum_verification=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objectives": []}, "no objectives"),
        ({"objectives": [1, 2, 3]}, "not a vector"),
        ({"objectives": [[1, 2]]}, "2 coefficients .* 3 columns"),
        ({"objectives": [[1, np.nan, 3]]}, "nan for variable 1"),
        ({"objectives": [[1, 2, np.inf]]}, "inf for variable 2"),
        ({"constraints": [[AT_MOST_ONE]] * 2}, "one for each"),
        ({"constraints": None}, "LinearConstraint"),
        ({"constraints": ([[1, np.nan, 1]], 0, 1)}, "finite"),
        ({"sense": "largest"}, "'max' or 'min'"),
        ({"ids": ["a", "b"]}, "2 entries of id"),
        ({"names": ["a"]}, "3 variables, 1 names"),
        ({"gold": [[3]]}, "from 0 to 2"),
        ({"gold": [[1, 0, 1]]}, "flatnonzero"),
    ],
)
def test_bad_arrays_leave_the_old_file(path, change, message):
    path.write_text("old")
    arguments = {"objectives": [[1, 2, 3]], "constraints": AT_MOST_ONE, **change}
    with pytest.raises(InputError, match=message):
        write_corpus(path, **arguments, force=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_replacing_needs_force(path):
    write_corpus(path, [[1, 2, 3]], AT_MOST_ONE)
    with pytest.raises(AmortizeError, match="already exists"):
        write_corpus(path, [[4, 5, 6]], AT_MOST_ONE)
    write_corpus(path, [[4, 5, 6]], AT_MOST_ONE, force=True)
    assert pq.read_table(path)["objective"].to_pylist() == [[4, 5, 6]]
