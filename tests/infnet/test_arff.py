import numpy as np
import pytest

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.multilabel.data import Schema
from amortize_cli.infnet.readers.arff import read_arff
from amortize_cli.infnet.readers.label_list import find_labels
from tests.infnet.synthetic import label_list

HEADER = """@relation pets
@attribute 'body weight' numeric
@attribute coat {short,'very long'}
@attribute cat {0,1}
@attribute dog {0,1}
@data
"""
DENSE = HEADER + "4.5,short,1,0\n-9,'very long',0,1\n"
COLUMNS = ["body weight", "coat=short", "coat=very long", "cat", "dog"]
VALUES = [[4.5, 1, 0, 1, 0], [-9, 0, 1, 0, 1]]

SPELLINGS = {
    "dense": DENSE,
    "sparse, with the first nominal value implied": HEADER
    + "{0 4.5, 2 1}\n{3 1,1 'very long',0 -9}",
    "windows": "\ufeff" + DENSE.replace("\n", "\r\n"),
    "title, comments and empty rows": "Pets\n% a, b\n" + DENSE.replace("\n", " % note\n\n"),
    "letter case": DENSE.replace("@attribute", "@ATTRIBUTE")
    .replace("@data", "@Data")
    .replace("numeric", "REAL")
    .replace(",short,", ",Short,"),
    "tabs and double quotes": HEADER + '4.5\t"short"\t1\t0\n-9\t"very long"\t0\t1\n',
    "spaces": HEADER.replace("{0,1}", "{ 0, 1 }") + " 4.5 , short, 1, 0\n-9e0, 'very long', 0, 1",
    "truth words": HEADER.replace("{0,1}", "{true,false}")
    + "{0 4.5,3 false}\n-9,'very long',FALSE,TRUE",
    "a string attribute": HEADER.replace("@data", "@attribute id string\n@data")
    + "4.5,short,1,0,'it\\'s {a}, 5%'\n-9,'very long',0,1,b\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_table(write, text):
    table = read_arff(write(text))
    assert (table.columns, table.values.toarray().tolist()) == (COLUMNS, VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "4.5,short,1\n", "line 7: expected 4 values"),
        (HEADER + "4,5,short,1,0\n", "line 7: expected 4 values"),
        (HEADER + "4.5;short;1;0\n", "line 7: .* separate them with commas"),
        (HEADER + "heavy,short,1,0\n", "line 7: body weight is 'heavy': write a number"),
        (HEADER + "1e99,short,1,0\n", "line 7: body weight is '1e99'"),
        (HEADER + "1,bald,1,0\n", "line 7: coat is 'bald': use one of short, very long"),
        (HEADER + "{4 1}\n", "line 7: there is no attribute 4"),
        (HEADER + "{2 1,2 0}\n", "line 7: an index appears twice"),
        (HEADER + "{0 1,2 1\n", "line 7: write a sparse row as"),
        (HEADER + "{0 1}, {5}\n", "line 7: row weights are not supported"),
        (HEADER, "has no rows"),
        (DENSE.replace("dog", "cat"), "line 5: cat is declared twice"),
        (DENSE.replace("numeric", "relational"), "line 2: body weight has the type"),
        (DENSE.replace("@data\n", ""), "line 6: expected '@attribute NAME TYPE', or '@data'"),
        ("weight,cat\n4.5,1\n", "is not ARFF"),
    ],
)
def test_bad_files_name_the_line_and_the_cause(write, text, message):
    with pytest.raises(InputError, match=f"pets.arff.*{message}"):
        read_arff(write(text, "pets.arff"))


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "pets.arff").write_text(DENSE, encoding="utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_arff(tmp_path / "pets.arff")


def test_the_label_list_is_found_by_name_among_others(write):
    write(label_list(["cat", "dog"]), "pets.xml")
    other = write(label_list(["dog"]), "farm.xml")
    table = read_arff(write(DENSE, "Pets-train.arff"))
    assert find_labels(table) == ["cat", "dog"]
    assert find_labels(table, other) == ["dog"]
    with pytest.raises(InputError, match="pass --labels"):
        find_labels(read_arff(write(DENSE, "zoo.arff")))


def test_meka_names_its_labels_in_the_relation(write):
    write(label_list(["dog"]), "p.xml")
    table = read_arff(write(DENSE.replace("pets", "'pets: -C -2'"), "pets.arff"))
    assert find_labels(table) == ["cat", "dog"]


def test_nested_and_escaped_labels_match_their_attributes(write):
    """Delicious has the label m\\'usica, with the backslash in both files."""
    write("""<labels><label name="cat"><label name="d\\'og"/></label></labels>""", "pets.xml")
    table = read_arff(write(DENSE.replace("dog", "d\\'og"), "pets.arff"))
    assert find_labels(table) == table.columns[-2:] == ["cat", "d'og"]


@pytest.mark.parametrize("text", ["cat\ndog\n", "<labels/>", "<labels><label/></labels>"])
def test_bad_label_lists(write, text):
    with pytest.raises(InputError, match=r"pets\.xml is not .*<label name"):
        find_labels(read_arff(write(DENSE)), write(text, "pets.xml"))


def test_new_files_are_matched_by_name_and_scaled_as_in_training(write):
    schema = Schema.of([read_arff(write(DENSE))], ["cat", "dog"])
    reordered = "@attribute coat {'very long',short}\n@attribute 'body weight' real\n@data\n"
    table = read_arff(write(reordered + "short,18\n?,?\n"))
    features = schema.rows([table], labelled=False).features
    np.testing.assert_array_equal(features.toarray(), [[2, 1, 0], [0, 0, 0]])
    with pytest.raises(InputError, match="lacks the label cat and 1 more"):
        schema.rows([table], labelled=True)
    with pytest.raises(InputError, match="lacks the feature body weight"):
        schema.rows([read_arff(write(DENSE.replace("body", "net")))], labelled=False)


def test_names_match_in_any_letter_case(write):
    table, shouted = read_arff(write(DENSE)), read_arff(write(DENSE.replace("body", "BODY")))
    schema = Schema.of([table], ["Cat", "dog"])
    assert "cat" not in schema.features
    assert not (schema.rows([shouted], True).features - schema.rows([table], True).features).nnz


def test_a_missing_label_is_an_error_only_where_labels_are_needed(write):
    schema = Schema.of([read_arff(write(DENSE))], ["cat", "dog"])
    table = read_arff(write(DENSE + "1,short,0,?\n"))
    assert len(schema.rows([table], labelled=False)) == 3
    with pytest.raises(InputError, match="line 9: the label dog is missing"):
        schema.rows([table], labelled=True)
