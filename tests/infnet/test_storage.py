"""The stored models were trained on synthetic data. Every release must keep opening them."""

import json
import shutil
from pathlib import Path

import pytest

from amortize_cli.base.errors import AmortizeError
from amortize_cli.infnet.storage import load_model, save_model

STORED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", ["classifier", "tagger"])
def test_format_1_gives_the_same_answers_also_after_saving_again(name, tmp_path):
    expected = json.loads((STORED / name / "expected.json").read_text())
    save_model(load_model(STORED / name), tmp_path)
    for model in map(load_model, [STORED / name, tmp_path]):
        examples = model.read_unlabelled([STORED / name / expected["input"]])
        assert model.predict(examples) == expected["predictions"]
        assert model.mean_energy(examples) == pytest.approx(expected["energy"], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "is damaged"),
        ("model.json", lambda data: data[:100], "is damaged"),
        ("model.json", lambda data: b"[]", "is damaged"),
        ("model.json", lambda data: data.replace(b'"tags"', b'"labels"'), "is damaged"),
        ("model.json", lambda data: data.replace(b'n": 1,', b'n": 2,', 1), "has model format 2"),
    ],
)
def test_damaged_and_newer_models_are_explained(tmp_path, name, change, message):
    folder = shutil.copytree(STORED / "tagger", tmp_path / "model")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(AmortizeError, match=message):
        load_model(folder)


def test_another_folder_is_not_a_model(tmp_path):
    with pytest.raises(AmortizeError, match="is not a model"):
        load_model(tmp_path)
