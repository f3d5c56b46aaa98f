"""Whatever a local file is called, it works; what is not one is refused before anything is made."""

import io
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amortize_cli import Amortizer, write_corpus
from amortize_cli.base.errors import SettingsError
from tests.corpora import ROOT

ROW = '{"objective": [4, 5, 7], "a_dense": [[3, 4, 5]], "upper": [8]}\n'
KNAPSACK = [[4, 5, 7]], ([[3, 4, 5]], [0], [8])
MODEL = "Maximize\n 4 a + 5 b + 7 c\nSubject To\n 3 a + 4 b + 5 c <= 8\nBinary\n a b c\nEnd\n"
FOLDER_OPTIONS = [
    "run c.jsonl --out",
    "run c.jsonl --cache",
    "compare c.jsonl --out",
    "compare c.jsonl --cache",
    "cache warm c.jsonl --cache",
    "cache compact --cache",
]
FILE_OPTIONS = [
    "compare c.jsonl -o",
    "report -o",
    "import srl c.jsonl -o",
    "import model c.jsonl -o",
    "export spans . c.jsonl -o",
    "export conll . c.jsonl -o props --gold",
]
URLS = ["s3://bucket/run", "S3:/bucket/run", "unheard-of://bucket/run"]


@pytest.fixture
def corpus(amortize):
    Path("c.jsonl").write_text(ROW)


def values(run):
    return pq.read_table(pa.py_buffer(Path(run, "solutions.parquet").read_bytes()))[
        "value"
    ].to_pylist()


@pytest.mark.parametrize("command", [*FOLDER_OPTIONS, *FILE_OPTIONS, "run", "inspect", "report"])
def test_a_url_is_refused(amortize, corpus, command):
    for url in URLS:
        assert f"{url} is a URL" in amortize(*command.split(), url, status=2).stderr
    assert os.listdir() == ["c.jsonl"]


def test_the_library_refuses_a_url(amortize):
    for url in [*URLS, Path(URLS[0])]:
        with pytest.raises(SettingsError, match="is a URL"):
            write_corpus(url, *KNAPSACK)
        with pytest.raises(SettingsError, match="is a URL"):
            Amortizer(cache=url)
    assert not os.listdir()


@pytest.mark.parametrize("command", FOLDER_OPTIONS)
def test_a_folder_is_not_named_like_a_file(amortize, corpus, command):
    for name in ("answers.csv", "out/Answers.PARQUET", "answers.jsonl.gz"):
        assert f"or write {name}/" in amortize(*command.split(), name, status=2).stderr
    for name in ("-", ""):
        assert "a folder" in amortize(*command.split(), name, status=2).stderr
    assert os.listdir() == ["c.jsonl"]


@pytest.mark.parametrize(
    "name", ["runs/eps0.3", "v1.2", "srl.test", "a.csv/", "./-", "./s3:/b", "link"]
)
def test_other_folders_work_as_flags_and_in_a_config(amortize, corpus, name):
    Path("link").symlink_to("scratch/run")
    Path("c.toml").write_text(f'out = "{name}"\nbaseline-sample = 0\n')
    amortize("run", "c.jsonl", "--config", "c.toml")
    assert values(name) == [11]
    assert "finished" in amortize("run", "c.jsonl", "--resume", "--out", name.rstrip("/")).stderr


def test_a_dash_is_standard_output(amortize, corpus):
    Path("m.lp").write_text(MODEL)
    result = amortize("import", "model", "m.lp", "-o", "-")
    assert pq.read_table(io.BytesIO(result.stdout_bytes))["objective"].to_pylist() == [[4, 5, 7]]
    assert result.stderr == "Wrote 1 program to standard output\n"
    table = amortize("compare", "c.jsonl", "--scheme", "auto", "--out", "all", "-o", "-").stdout
    assert "auto" in table and table == amortize("report", "all").stdout
    assert "folder's name" in amortize("report", "all", "-o", "new/", status=2).stderr
    assert sorted(os.listdir()) == ["all", "c.jsonl", "m.lp"]
    amortize("report", "all", "-o", "./-")
    assert Path("-").read_text() == table


@pytest.mark.parametrize("name", ["at-12:30", "a:b", "latin-\udce9", "a\x1b[2J\n%20?#"])
def test_every_command_takes_any_local_name(amortize, name):
    def in_folder(file):
        return f"{name}/{name}{file}"

    Path(name).mkdir()
    model, scores, table = (f"{name}{suffix}" for suffix in (".lp", ".jsonl", ".pq"))
    Path(model).write_text(MODEL)
    shutil.copy(ROOT / "data_samples/synthetic-srl-scores.jsonl", scores)
    pq.write_table(pa.table({"a": [9], "b": [5], "c": [1]}), "table")
    Path("table").rename(table)
    amortize("import", "model", model, "-o", in_folder("1.parquet"))
    amortize("import", "model", model, "--objectives", table, "-o", in_folder("2.parquet"))
    write_corpus(in_folder("3.parquet"), *KNAPSACK)
    cache = ["--cache", f"{name}-cache"]
    amortize("inspect", name)
    amortize("cache", "warm", name, *cache)
    amortize("run", name, "--scheme", "thm1", "--jobs", 2, "--out", f"{name}-run", *cache)
    assert values(f"{name}-run") == [11, 14, 11]
    for action in ("info", "compact", "verify"):
        assert not amortize("cache", action, *cache).stderr
    amortize("compare", name, "--scheme", "thm1", "--out", f"{name}-all", *cache)
    for suffix in (".txt", ".md", ".csv", ".json", ".tex"):
        amortize("report", f"{name}-run", f"{name}-all", "-o", name + suffix)

    amortize("import", "srl", scores, "-o", f"{name}.parquet")
    amortize("run", f"{name}.parquet", "--out", f"{name}-srl", "--no-cache")
    amortize("export", "spans", f"{name}-srl", scores, "-o", in_folder(".spans"))
    assert len(Path(in_folder(".spans")).read_text().splitlines()) == 60
