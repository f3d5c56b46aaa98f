from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from scipy.optimize import LinearConstraint

from amortize_cli import InputError, write_corpus
from amortize_cli.structures import Clusters, Tags, Tree
from tests.corpora import pick_one, report, solutions, write

# Each word prefers the other, and then the root. The trees are worth 7 and 6, and two roots 3.
ARCS = [1, 0, 5, 2, 4, 0]
ARCS_ROW = {"objective": ARCS, "structure": "tree"}
NOT_THE_BEST_ARC = {"a_dense": [[0, 0, 1, 0, 0, 0]], "upper": [0]}
BIO = Tags(["O", "B-X", "I-X"])
FILES = pytest.mark.parametrize("name", ["c.jsonl", "c.parquet"])


@pytest.fixture
def run(amortize):
    def answer(corpus, *options, status=0):
        words = corpus, "--out=out", "--force", "--baseline-sample=0", *options
        result = amortize("run", *words, status=status)
        return result.stderr if status else solutions()

    return answer


@FILES
@pytest.mark.parametrize("scheme", ["auto", "baseline"])
def test_a_structure_stands_in_place_of_a_matrix_or_beside_one(run, name, scheme):
    rows = [
        ARCS_ROW,
        ARCS_ROW | NOT_THE_BEST_ARC,
        ARCS_ROW | {"structure": " Tree ", "sense": "min", "offset": 0.5},
        ARCS_ROW | {"structure": Tree(many_roots=True).text, "sense": "min"},
        {"objective": [0, 1, 5, 0, 1, 5], "structure": BIO.text, "offset": -1.0},
        *pick_one(1),
    ]
    answers = run(write(name, rows), "--scheme", scheme)
    assert answers["active"] == [[2, 3], [0, 4], [0, 4], [0, 3], [1, 5], [0]]
    assert answers["value"] == answers["bound"] == [7, 5, 5.5, 3, 5, 3]


def test_json_may_hold_an_object(run):
    tags = {"type": "tags", "labels": ["A", "B", "C"], "forbidden": [["C", "B"]]}
    rows = [ARCS_ROW | {"structure": structure} for structure in (tags, {"type": "tree"})]
    assert run(write("c.jsonl", rows))["active"] == [[2, 3], [2, 3]]


def test_a_folder_may_name_the_structure(run):
    Path("c/structure=tree").mkdir(parents=True)
    write("c/structure=tree/0.parquet", [{"objective": ARCS}])
    assert run("c")["value"] == [7]


@FILES
def test_a_table_of_constraints_may_name_it_or_add_rows(run, name):
    classes = [
        {"class_key": "tree", "structure": "tree"},
        {"class_key": "both", "structure": "tree", **NOT_THE_BEST_ARC},
        {"class_key": "rows", **NOT_THE_BEST_ARC},
    ]
    table = "--constraints", write(f"table-{name}", classes)
    rows = [{"objective": ARCS, "class_key": key, "gold": [2, 3]} for key in ("tree", "both")]
    rows += [{"objective": [1, 0], "class_key": "tree", "gold": [0]}]
    rows += [rows[0] | {"class_key": "rows", "structure": "tree"}]
    assert run(write(name, rows), *table)["value"] == [7, 5, 1, 5]
    assert (report()["metric"], report()["f1"]) == ("UAS", pytest.approx(300 / 7))
    twice = write(name, [ARCS_ROW | {"class_key": "tree"}])
    assert "give it once" in run(twice, *table, status=1)


@FILES
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"structure": "forest"}, "has the type 'forest'; use one of"),
        ({"structure": "{tree"}, "is not JSON"),
        ({"structure": "tags"}, "tags takes labels"),
        ({"structure": '{"type": "tree", "roots": 2}'}, "tree takes many_roots"),
        ({"structure": '{"type": "tree", "many_roots": "no"}'}, "use True or False"),
        ({"structure": '{"type": "tags", "labels": ["B-X", "I-Y"]}'}, "has no 'B-Y'"),
        ({"structure": '{"type": "tags", "labels": 3}'}, "give a list of strings"),
        ({"structure": ""}, "a structure, or --constraints"),
        ({"structure": None}, "a structure, or --constraints"),
        ({"objective": ARCS[:5]}, "5 scores fit no length of Tree"),
        ({"objective": [np.nan, *ARCS[1:]]}, "objective"),
        ({"a_dense": [[1, 1]], "upper": [1]}, "a_dense"),
        ({"gold": [2, 0]}, "two variables of one word"),
    ],
)
def test_a_bad_row_stops_the_run_or_is_skipped(run, name, change, message):
    good = ARCS_ROW | {"gold": [3, 2]}
    write(name, [good, good | change, good])
    (line,) = run(name, status=1).splitlines()
    assert f"{name}, {'line 2' if 'json' in name else 'row 1'}" in line and message in line
    assert run(name, "--on-error=skip")["status"] == ["optimal", "invalid", "optimal"]
    assert report()["f1"] == 100


@FILES
@pytest.mark.parametrize(
    "column", ["structures", "strucure", "Structure.1", "struct", "structure_type", "many_roots"]
)
def test_a_misspelled_structure_is_never_ignored(run, name, column):
    error = run(write(name, pick_one(1, **{column: "tree"})), status=1)
    assert f"'{column}'" in error and "'structure'" in error


def written(*arguments, **keywords):
    write_corpus("c.parquet", *arguments, force=True, **keywords)
    return pq.read_table("c.parquet").to_pydict()


def test_write_corpus_takes_any_lengths_shapes_and_tensors(run):
    shaped = torch.tensor([[1, np.nan, 5], [2, 4, np.inf]], requires_grad=True)
    objectives = [shaped, shaped.bfloat16(), np.float32(ARCS), np.float32([[3, 9]])]
    corpus = written(objectives, Tree(), gold=[torch.tensor([2, 3]), [2, 3], [0, 4], [0]])
    assert corpus["objective"] == [ARCS] * 3 + [[3, 0]] and corpus["structure"] == ["tree"] * 4
    assert "a_data" not in corpus
    assert str(pq.read_schema("c.parquet").field("objective").type.value_type) == "float"
    assert run("c.parquet")["value"] == [7, 7, 7, 3]
    assert written(torch.ones(2, 4, 3), BIO)["objective"] == [[1] * 12] * 2


def test_write_corpus_puts_rows_beside_a_structure(run):
    banned, idle = (LinearConstraint(NOT_THE_BEST_ARC["a_dense"], ub=top) for top in (0, 1))
    for constraints, values in [
        ([Tree(), banned], [5, 5]),
        ((idle, Tree(), banned), [5, 5]),
        ([Tree(), lambda length: banned if length == 2 else None], [5, 5]),
        ([Tree(), [Tree(), banned]], [7, 5]),
        ([[Tree()], banned], [7, 7]),
        ([Tree(), BIO], [7, 5]),
    ]:
        written([ARCS, ARCS], constraints)
        assert run("c.parquet")["value"] == values


def test_other_structures_keep_the_f1_of_variables(run):
    together = np.array([[0, 2, -1], [2, 0, -3], [-1, -3, 0]])
    written([together], Clusters(), gold=[[0]])
    assert run("c.parquet")["active"] == [[0]]
    assert (report()["metric"], report()["f1"]) == ("F1", 100)


@pytest.mark.parametrize(
    ("objective", "constraints", "keywords", "message"),
    [
        (np.ones((3, 3)), Tree(), {}, r"shape \(3, 3\): give \[words, words \+ 1\]"),
        (np.ones(4), BIO, {}, r"shape \(4,\): give \[words, 3 labels\]"),
        (ARCS, [Tree(), LinearConstraint([[1, 1]], ub=1)], {}, "6 coefficients .* 2 columns"),
        (ARCS, [Tree(), BIO], {}, "a list with one for each"),
        (ARCS, [[Tree(), BIO]], {}, "one structure"),
        (ARCS, Tree(), {"gold": [[2, 0]]}, "one variable for each word"),
    ],
)
def test_write_corpus_refuses(tmp_path, objective, constraints, keywords, message):
    with pytest.raises(InputError, match=message):
        write_corpus(tmp_path / "c.parquet", [objective], constraints, **keywords)
    assert not list(tmp_path.iterdir())
