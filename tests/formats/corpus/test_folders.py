"""What the folders above and below a corpus add to it, and which of their files are no data."""

from pathlib import Path

import pytest

from amortize_cli.formats.corpus.files import open_corpus, reopen_corpus
from tests.corpora import report, solutions, write

MATRIX = {"a_dense": [[3, 4, 5]], "upper": [8]}
ROW = {"objective": [4, 5, 7], **MATRIX}


def place(path, *rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write(path, rows or [ROW])


def values(amortize, *arguments):
    amortize("run", *arguments, "--out=.out", "--force")
    return solutions(".out")["value"]


@pytest.mark.parametrize("named", ["day/c.parquet", "day/c.jsonl", "day"])
def test_a_folder_above_is_refused_and_both_remedies_work(amortize, monkeypatch, named):
    """The folder's name once added 10 to every value, unasked."""
    place("sweep/offset=10/" + (named if "." in named else "day/c.jsonl"))
    message = amortize("run", f"sweep/offset=10/{named}", "--on-error=skip", status=1).stderr
    assert "name the folder sweep, or sweep/offset=10 for" in message
    assert f"`cd sweep/offset=10` and name {named}," in message
    assert values(amortize, "sweep") == values(amortize, "sweep/offset=10") == [21]
    monkeypatch.chdir("sweep/offset=10")
    assert values(amortize, named) == [11]


def test_the_remedies_pass_every_doubtful_folder(amortize):
    path = place("Sense=min/x/offset=1/c.jsonl")
    message = amortize("inspect", path, status=1).stderr
    assert "name the folder ., or Sense=min for" in message
    assert "`cd Sense=min/x/offset=1` and name c.jsonl" in message
    assert "Sense=min above it" in amortize("inspect", path.absolute(), status=1).stderr


@pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
def test_a_folder_above_that_can_change_nothing_is_harmless(amortize, caplog, name):
    assert values(amortize, place(f"lr=0.1/b=32/{name}")) == [11]
    assert values(amortize, place(f"offset=10/{name}", ROW | {"offset": 1})) == [12]
    assert values(amortize, place(f"offset=10/../{name}")) == [11]
    assert not caplog.text
    amortize("run", f"lr=0.1/b=32/{name}", "--keep=b", "--out=out")
    assert solutions()["b"] == [32]
    amortize("run", place(f"offset=10/{name}", ROW | {"offset": 1}, ROW), status=1)


def test_a_folder_above_the_table_of_constraints(amortize):
    place("c.jsonl", {"class_key": 1, "objective": [4, 5, 7]})
    table = place("sense=min/k.jsonl", {"class_key": 1} | MATRIX)
    message = amortize("run", "c.jsonl", "--constraints", table, status=1).stderr
    assert "add that column to the file" in message and "`cd sense=min`" in message
    place(table, {"class_key": 1, "sense": "min"} | MATRIX)
    assert values(amortize, ".", "--constraints", table) == [0]


@pytest.mark.parametrize("name", ["c.parquet", "c.jsonl"])
def test_a_partition_serves_each_row_that_has_no_value_of_its_own(amortize, name):
    place(f"parts/offset=10/{name}", ROW | {"offset": 0.5}, ROW)
    assert values(amortize, "parts") == [11.5, 21]


@pytest.mark.parametrize(
    ("folders", "column"), [("direction=min", "direction"), ("offset=1/offset=2", "offset")]
)
def test_the_names_of_partitions_are_checked_like_any_column(amortize, folders, column):
    place(f"parts/{folders}/c.parquet")
    assert f"column '{column}'" in amortize("run", "parts", status=1).stderr


def test_the_files_that_a_report_lists_open_as_the_same_corpus(amortize, caplog):
    place("parts/offset=10/c.parquet", ROW | {"ub": [1]})
    amortize("run", "parts", "--keep=ub", "--out=out")
    listed = report()["corpus"]
    assert reopen_corpus([*map(Path, listed["files"])], None).content_hash == listed["hash"]
    assert not caplog.text


def test_our_own_outputs_are_no_part_of_the_corpus(amortize, caplog):
    place("c.jsonl"), place("runs/mine.jsonl"), place("runs/old/solutions.parquet")
    amortize("run", ".")
    amortize("run", ".", "--out=a:b/deep", "--cache=store", "--scheme=thm1", "--keep=objective")
    amortize("run", ".", "--out=.", "--cache=.", "--scheme=thm1")
    amortize("compare", ".", "--scheme=auto")
    amortize("cache", "warm", ".", "--cache=runs")
    assert len(list(Path().rglob("v2-*.parquet"))) >= 3
    names = [file.source.name for file in open_corpus([Path()]).files]
    assert names == ["c.jsonl", "runs/mine.jsonl", "runs/old/solutions.parquet"]
    assert not caplog.text
    assert "holds no" in amortize("run", "a:b", status=1).stderr


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_colon_in_a_relative_path_is_no_uri(amortize, suffix):
    for name, row in (("c", {"objective": [4, 5, 7]}), ("k", MATRIX)):
        place(Path(f"v1:{name}.{suffix}").absolute(), {"class_key": 1} | row)
    assert values(amortize, f"v1:c.{suffix}", f"--constraints=v1:k.{suffix}") == [11]
