import pytest

from amortize_cli.base.errors import InputError
from amortize_cli.infnet.readers.conll import Sentence, read_sentences, read_tagged
from amortize_cli.infnet.readers.lexicons import read_clusters, read_vectors
from amortize_cli.infnet.settings import Columns

CLEAN = "#\t#\nI\tO\nwin\tV\n\n#go\t#\nteam\tN\n"
SENTENCES = [Sentence(["#", "I", "win"], ["#", "O", "V"]), Sentence(["#go", "team"], ["#", "N"])]
TAGS = ["#", "O", "V", "N", "!"]
CONLLU = (
    "# text = del mar\n1-2\tdel\t_\t_\t_\n1\tde\tde\tADP\t_\n2\tel\tel\tDET\t_\n"
    "3\tmar\tmar\tNOUN\t_\n"
)

SPELLINGS = {
    "clean": CLEAN,
    "spaces": CLEAN.replace("\t", "   "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows from a spreadsheet": "\n" + CLEAN.replace("\n\n", "\n\t\n \n") + "\t\n",
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "a middle column": CLEAN.replace("\t", "\tx\t"),
    "a heading": "Token\tTag\n" + CLEAN,
    "a data set's heading": "tokens\tner_tags\n" + CLEAN,
    "spaces and comments": "# id-1\n" + CLEAN.replace("\t", " ").replace("\n\n", "\n\n# id-2\n"),
    "a title": "My tweets\n\nToken\tTag\n" + CLEAN,
    "comments": "# made up\n" + CLEAN.replace("\n\n", "\n\n# sent_id = 2\n"),
    "comments without a space": "#sent_id=1\n" + CLEAN.replace("\n\n", "\n\n#genre = chat\n"),
    "spaces, and comments without one": "#text=I win\n" + CLEAN.replace("\t", " "),
    "a document marker": "-DOCSTART- -X- O\n\n" + CLEAN,
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_sentences(write, text):
    assert read_tagged(write(text), Columns()) == SENTENCES
    assert read_sentences(write(text), Columns(), tags=TAGS) == SENTENCES


def test_a_column_of_other_things_than_the_models_tags_is_no_gold(write):
    untagged = read_sentences(write(CLEAN), Columns(), "columns", tags=["B-PER"])
    assert untagged == [Sentence(each.tokens) for each in SENTENCES]


def test_gold_may_stand_before_the_tokens(write):
    found = read_sentences(write("O\tI\nV\twin\n"), Columns(token=2, tag=1), "columns", TAGS)
    assert found == [Sentence(["I", "win"], ["O", "V"])]


def test_conllu_needs_its_columns_named(write):
    with pytest.raises(InputError, match="line 2: the first column numbers the tokens"):
        read_tagged(write(CONLLU), Columns())
    expected = Sentence(["de", "el", "mar"], ["ADP", "DET", "NOUN"])
    assert read_tagged(write(CONLLU), Columns(token=2, tag=4)) == [expected]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "comment",
    [
        "#sent_id = 1",
        "#sent_id=1",
        "#sent_id 1",
        "#newpar",
        "#",
        "##",
        "#a b c d _",
        "# text = a\tb",
    ],
)
def test_any_conllu_comment_is_skipped(write, comment, separator):
    words = "1\t#go\t#go\tX\t_\n2\t#\t#\tSYM\t_\n\n".replace("\t", separator)
    path, conllu = write((f"{comment}\n" * 3 + words) * 2), Columns(token=2, tag=4)
    assert read_tagged(path, conllu) == [Sentence(["#go", "#"], ["X", "SYM"])] * 2
    assert (
        read_sentences(path, conllu, tags=["X", "SYM"])
        == [Sentence(["#go", "#"], ["X", "SYM"])] * 2
    )


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("token", ["#", "#go", "#sent_id", "#text", "#1", "#a=b"])
def test_a_hashtag_that_starts_a_sentence_is_a_token(write, token, separator):
    tagged = write(f"{token}\tN\n1\tN\n2\tN\n\n".replace("\t", separator) * 2)
    assert read_tagged(tagged, Columns()) == [Sentence([token, "1", "2"], ["N"] * 3)] * 2
    untagged = write(f"{token}\n1\n2\n")
    assert read_sentences(untagged, Columns(token=2, tag=4)) == [Sentence([token, "1", "2"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("#go\t#", "#go"), r"line 5: 1 column\(s\) where most lines have 2"),
        (CLEAN.replace("win\tV", "win"), r"line 3: 1 column\(s\) where most lines have 2"),
        (CLEAN.replace("\t", ","), "line 1: no tag among its 1 column"),
        ("\n\n", "has no sentences"),
        ("@relation r\n@attribute a real\n@data\n1\n", "is ARFF, which is for task multilabel"),
    ],
)
def test_bad_columns_name_the_line_and_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_tagged(write(text), Columns())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I\nwin\n\ngo\n", [["I", "win"], ["go"]]),
        ("I win\n\ngo team go\n", [["I", "win"], ["go", "team", "go"]]),
        (
            "I win\ngo on\nI go\nwe do\nI\tgo\ton\n",
            [*map(str.split, ["I win", "go on", "I go", "we do", "I go on"])],
        ),
        ("I win today\n", [["I", "win", "today"]]),
        ("I win !\ngo team !\n", [["I", "win", "!"], ["go", "team", "!"]]),
    ],
)
def test_untagged_text_has_a_token_or_a_sentence_on_each_line(write, text, expected):
    assert [each.tokens for each in read_sentences(write(text), Columns(), tags=TAGS)] == expected


@pytest.mark.parametrize("text", ["1\tI win\n2\tgo team go\n", "I\twin\ngo\tteam\n"])
def test_a_tab_alone_does_not_make_columns(write, text):
    with pytest.raises(InputError, match="pass --layout columns or --layout lines"):
        read_sentences(write(text), Columns(), tags=TAGS)


def test_a_model_of_conllu_reads_simpler_files_whole_or_refuses(write):
    conllu = Columns(token=2, tag=4)
    assert read_sentences(write("won\n2-1\n3.5\n"), conllu) == [Sentence(["won", "2-1", "3.5"])]
    with pytest.raises(InputError, match=r"pass --set columns\.token=1"):
        read_sentences(write("I\tO\nwin\tV\n"), conllu, tags=TAGS)


def test_an_ambiguous_layout_is_not_guessed(write):
    path = write("I pron\nwin verb\n\ngo verb\n")
    with pytest.raises(InputError, match="pass --layout columns or --layout lines"):
        read_sentences(path, Columns(), tags=TAGS)
    assert read_sentences(path, Columns(), "columns")[0].tokens == ["I", "win"]
    assert read_sentences(path, Columns(), "lines")[0].tokens == ["I", "pron"]


@pytest.mark.parametrize(
    "text",
    ["01\tcat\t5\n110\t10\t2\n", "\ufeff01 cat\r\n\r\n110 10", "path\tword\n01\tcat\n110\t10\n"],
)
def test_clusters(write, text):
    assert read_clusters(write(text)) == {"cat": "01", "10": "110"}


@pytest.mark.parametrize(
    "text",
    [
        "cat 1 0.5\nhot dog -2 0\n",
        "2 2\ncat 1 0.5 \nhot dog -2 0 \n",
        "\ufeffcat\t1.0\t5e-1\r\n\r\nhot dog\t-2\t0\r\ncat\t9\t9",
    ],
)
def test_vectors(write, text):
    words, vectors = read_vectors(write(text))
    assert (words, vectors.tolist()) == (["cat", "hot dog"], [[1, 0.5], [-2, 0]])


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_clusters, "01\tcat\ndog\t10\n", "line 2: write a path of 0s and 1s"),
        (read_clusters, "", "has no clusters"),
        (read_vectors, "cat 1 2\ndog 1\n", "line 2: write a word and 2 finite numbers"),
        (read_vectors, "cat 1 2\ndog 1 2 3\n", "line 2: write a word and 2 finite numbers"),
        (read_vectors, "cat 1 2\ndog 1 nan\n", "line 2: write a word and 2 finite numbers"),
        (read_vectors, "cat 0,5 1,5\n", "line 1: write a word and its numbers"),
        (read_vectors, "cat\n", "line 1: write a word and its numbers"),
        (read_vectors, "", "has no vectors"),
    ],
)
def test_bad_lexicons_name_the_line(write, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))
