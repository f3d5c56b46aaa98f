import pytest

from amortize_cli.formats.corpus.files import open_corpus
from tests.corpora import PICK_ONE, pick_one, solutions, write

pytestmark = pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])


def read(path):
    (file,) = open_corpus([path]).files
    (rows,) = file.read(0, file.stop, keys=False)
    return rows


def test_locks_are_read_as_variable_numbers(tmp_path, suffix):
    lists = [[2, 0], None, [], [1], [0, 1, 2]]
    programs = [{**row, "required": own} for row, own in zip(pick_one(5), lists, strict=True)]
    rows = read(write(tmp_path / f"c{suffix}", programs))
    assert not rows.faults and rows.required.values.dtype == "int64"
    assert [rows.required.row(row).tolist() for row in range(5)] == [own or [] for own in lists]
    assert read(write(tmp_path / f"none{suffix}", pick_one(required=[]))).required is None


@pytest.mark.parametrize(
    ("variables", "required", "message"),
    [
        (3, [0, 1, 0], "0 or 1 for each variable"),
        (2, [1, 0], "0 or 1 for each variable"),
        (1, [1], "0 or 1 for each variable"),
        (5, [4, 0, 0], "0 twice"),
        (3, [3], "from 0 to 2"),
        (3, [-1], "from 0 to 2"),
        (3, [1.5], "from 0 to 2"),
        (3, [1, None], "from 0 to 2"),
        (2, [False, True], "Booleans"),
        (3, 1, "list"),
    ],
)
def test_what_could_lock_the_wrong_variable_is_refused(
    amortize, suffix, variables, required, message
):
    row = {"objective": [1] * variables, "a_dense": [], "required": required}
    output = amortize("run", write(f"c{suffix}", [row]), status=1).output
    assert "column 'required'" in output and message in output


def test_a_table_of_constraints_takes_names_but_no_locks(amortize, suffix):
    corpus = write(f"c{suffix}", [{"objective": [1, 3, 2], "class_key": "k"}])
    entry = {"class_key": "k", **PICK_ONE, "constraint_names": ["one"]}
    run = "run", corpus, "--out", "out", "--constraints"
    assert "ignoring" not in amortize(*run, write(f"t{suffix}", [entry])).output
    assert solutions()["value"] == [3]
    locked = write(f"t{suffix}", [{**entry, "required": [0]}])
    assert "program's own column" in amortize(*run, locked, "--force", status=1).output


def test_a_run_does_not_read_the_names_of_constraints(amortize, tmp_path, suffix):
    path = write(tmp_path / f"c{suffix}", pick_one(constraint_names=["one"]))
    assert "constraint_names" not in read(path).chunk.columns
    assert (
        "ignoring" not in amortize("run", path, "--out", "out", "--keep", "constraint_names").output
    )
    assert solutions()["constraint_names"] == [["one"]] * 3
