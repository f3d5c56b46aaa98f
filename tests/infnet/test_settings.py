from dataclasses import asdict
from pathlib import Path

import pytest

from amortize_cli.base.errors import SettingsError
from amortize_cli.infnet.settings import Settings, read_settings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "task"),
    [("bibtex", "multilabel"), ("delicious", "multilabel"), ("twitter-pos", "tagging")],
)
def test_the_shipped_configs_load(name, task):
    assert read_settings(ROOT / "configs" / f"infnet-{name}.toml").task == task


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "inference-networks.md").read_text(encoding="utf-8")
    for name, value in asdict(Settings()).items():
        for word in [f"[{name}]", *value] if isinstance(value, dict) else [name]:
            assert f"`{word}`" in manual


def test_overrides_beat_the_file_even_with_zero(write):
    path = write('\ufeffTask = "Tagging"\r\n[infnet]\r\ncross-entropy = 5\r\nanchor = 2\r\n')
    settings = read_settings(path, ["infnet.anchor=0", "energy.hinge=perceptron"])
    assert settings.task == "tagging"
    assert (settings.infnet.cross_entropy, settings.infnet.anchor) == (5, 0)
    assert settings.energy.hinge == "perceptron"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("local.epoch=3", "no setting local.epoch: try epochs"),
        ("local.epochs=0", "local.epochs is 0: it must be a whole number from 1"),
        ("local.epochs=2.5", "a whole number"),
        ("local.epochs=true", "a whole number"),
        ("network.dropout=1", "to below 1"),
        ("infnet.entropy=nan", "it must be a number"),
        ("refit=maybe", "true or false"),
        ("energy.hinge=soft", "one of margin-rescaled, slack-rescaled"),
        ("local=3", "local is a table"),
        ("local.epochs", "write KEY=VALUE"),
        ("method=crf", "method crf is for tagging"),
        ("tag_lm.weight=0.1", "needs task tagging"),
        ("columns.tag=1", "other than columns.token"),
        ("retune.cross_entropy=1", "no setting retune.cross_entropy"),
    ],
)
def test_bad_settings_are_named(write, override, message):
    with pytest.raises(SettingsError, match=message):
        read_settings(write('task = "multilabel"'), [override])


@pytest.mark.parametrize(("text", "message"), [("seed = 1", "names no task"), ("task:", "line 1")])
def test_bad_files_are_named(write, text, message):
    with pytest.raises(SettingsError, match=rf"my\.toml.*{message}"):
        read_settings(write(text, "my.toml"))
