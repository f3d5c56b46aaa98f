import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amortize_cli.cli.infnet import command
from tests.infnet import synthetic
from tests.terminals import on_a_terminal

TAGGER = Path(__file__).parent / "format_1" / "tagger"


@pytest.fixture
def train(amortize, data):
    def run(kind, *options, status=0):
        name = "colours-train.arff" if kind == "classifier" else "train.conll"
        files = ["--config", data / f"{kind}.toml", "--train", data / name]
        return amortize("infnet", "train", *files, "--out", "model", *options, status=status)

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_classifier_from_training_to_predictions(amortize, train, data, write):
    trained = train("classifier", "--json")
    assert json.loads(trained.stdout)["dev_f1_network"] > 90
    assert "136 examples to train on, 24 for development" in trained.stderr
    assert set(contents("model")) == {"model.json", "weights.safetensors"}
    result = amortize("infnet", "evaluate", "model", data / "colours-test.arff", "--json")
    assert json.loads(result.stdout)["f1"] > 90

    rows = [[1, 1, 1] + [0] * 9, [0] * 6 + [1, 1, 1] + [0] * 3]
    new = write(synthetic.arff(rows, synthetic.FEATURES, sparse=False), "new.arff")
    lines = amortize("infnet", "predict", "model", new).stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"row": 0, "labels": ["red", "warm"]},
        {"row": 1, "labels": ["blue"]},
    ]


def test_a_tagger_from_training_to_retuning(amortize, train, data, write):
    lexicons = ["--clusters", data / "clusters.txt", "--embeddings", data / "vectors.txt"]
    text = ["--unlabelled", data / "test.txt", "--set", "tag_lm.weight=0.1"]
    trained = train("tagger", *lexicons, *text, "--dev", data / "test.conll", "--json", "--quiet")
    assert not trained.stderr
    result = amortize("infnet", "evaluate", "model", data / "test.conll", "--json")
    accuracy = json.loads(result.stdout)["accuracy"]
    assert accuracy == json.loads(trained.stdout)["dev_accuracy_network"] > 90

    result = amortize("infnet", "retune", "model", data / "test.txt", "--out", "retuned", "--json")
    energies = json.loads(result.stdout)
    assert energies["energy_after"] < energies["energy_before"]
    amortize(
        "infnet", "predict", "retuned", write("the old dog sees\na river follows\n"), "-o", "tags"
    )
    assert Path("tags").read_text() == (
        "the\tDET\nold\tADJ\ndog\tNOUN\nsees\tVERB\n\na\tDET\nriver\tNOUN\nfollows\tVERB\n\n"
    )


def test_a_crf_offers_viterbi_and_nothing_to_retune(amortize, train, data):
    train("tagger", "--method", "CRF")
    test = ["model", data / "test.conll"]
    assert "viterbi" in amortize("infnet", "evaluate", *test).stdout
    refused = amortize("infnet", "evaluate", *test, "--inference", "network", status=2)
    assert "choose viterbi or descent" in refused.stderr
    assert (
        "no inference network" in amortize("infnet", "retune", *test, "--out", "x", status=2).stderr
    )
    refused = amortize("infnet", "evaluate", *test, "--set", "network.hidden=3", status=2)
    assert "can change only" in refused.stderr


def test_output_is_replaced_only_with_force_and_on_success(amortize, train, data, write):
    train("classifier")
    Path("model/notes.txt").write_text("mine")
    before, bad = contents("model"), write("not ARFF")
    assert "pass --force" in train("classifier", "--seed", 1, status=1).stderr
    train("classifier", "--force", "--dev", bad, status=1)
    assert contents("model") == before
    train("classifier", "--force", "--seed", 1)
    assert {name for name, each in contents("model").items() if each == before[name]} == {
        "notes.txt"
    }

    predict = ["infnet", "predict", "model", "-o", "model/notes.txt"]
    amortize(*predict, data / "colours-test.arff", status=1)
    amortize(*predict, bad, "--force", status=1)
    assert Path("model/notes.txt").read_text() == "mine"
    for target in (bad, "model/model.json"):
        result = amortize("infnet", "predict", "model", bad, "-o", target, "--force", status=2)
        assert "is an input" in result.stderr


@pytest.mark.parametrize(
    ("option", "text"), [("--clusters", "01\t4\tthe\n"), ("--embeddings", "0.1 0.2 0.3\n")]
)
def test_a_word_list_that_fits_no_word_is_refused(train, write, option, text):
    assert "lists no word of" in train("tagger", option, write(text), status=1).stderr


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("classifier", ["--clusters", __file__], "--clusters is for task tagging"),
        ("classifier", ["--device", "abacus"], "the device abacus cannot be used"),
        ("classifier", ["--set", "held_out=0"], "raise it or pass --dev"),
        ("classifier", ["--set", "network.hidden=10000000"], "to below 10000"),
        ("classifier", ["--set", "descent.learning_rate=1e39"], "to below 1000000"),
        ("tagger", ["--labels", __file__], "--labels is for task multilabel"),
        ("tagger", ["--unlabelled", __file__], "tag language model, which is off"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(train, kind, options, message):
    assert message in train(kind, *options, status=2).stderr
    assert not Path("model").exists()


def test_a_missing_extra_gives_the_install_hint(train, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install '.[infnet]'" in train("tagger", status=1).stderr


@pytest.mark.parametrize("name", ["train", "evaluate", "predict", "retune"])
def test_help_has_an_example(amortize, name):
    assert name in command.commands
    assert f"Example:\n    amortize infnet {name} " in amortize("infnet", name, "--help").stdout


def test_help_needs_neither_torch_nor_numpy():
    code = "import sys, amortize_cli.cli.infnet; print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["model.pt", "-", "s3://bucket/model"])
def test_out_names_a_local_folder(amortize, train, data, name):
    assert "--out" in train("tagger", "--out", name, status=2).stderr
    retune = ["infnet", "retune", TAGGER, data / "test.txt", "--out", name]
    assert "--out" in amortize(*retune, status=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["at-12:30", "latin-\udce9"])
def test_a_model_may_have_any_name(amortize, data, name):
    shutil.copy(data / "test.txt", f"{name}.txt")
    amortize("infnet", "retune", TAGGER, f"{name}.txt", "--set", "retune.epochs=1", "--out", name)
    amortize("infnet", "predict", name, f"{name}.txt", "-o", f"{name}.conll")
    assert Path(f"{name}.conll").read_text().split()[::2] == (data / "test.txt").read_text().split()


def test_predictions_keep_their_tokens_in_a_pipe_but_not_on_a_terminal(amortize, write):
    predict = ["infnet", "predict", TAGGER, write("the \x1b[2Jdog\n")]
    assert "\n\x1b[2Jdog\t" in amortize(*predict, "-o", "-").stdout
    assert "\n\\x1b[2Jdog\t" in on_a_terminal(*predict)
