"""-o writes through links, pipes and devices. Every one of them here is the test's own."""

import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from amortize_cli import write_corpus
from amortize_cli.base.errors import AmortizeError
from amortize_cli.base.files import published_output
from tests.corpora import ROOT
from tests.terminals import on_a_terminal, start

SCORES = ROOT / "data_samples/synthetic-srl-scores.jsonl"
MODEL = ROOT / "data_samples/synthetic-knapsack.lp"
COMMANDS = {
    "import srl": ["import", "srl", SCORES],
    "import model": ["import", "model", MODEL],
    "export spans": ["export", "spans", "run", SCORES],
    "export conll": ["export", "conll", "run", SCORES],
    "report": ["report", "run", "--format", "json"],
}


@pytest.fixture
def run(amortize):
    amortize("import", "srl", SCORES, "-o", "corpus.parquet")
    amortize("run", "corpus.parquet", "--out", "run", "--baseline-sample=0")


@pytest.fixture(params=[*COMMANDS, "write_corpus"])
def write(request, amortize, run):
    """Write one kind of output to a name. `expected` holds it, as a plain file."""

    def write_to(name, force=False):
        if request.param == "write_corpus":
            write_corpus(name, [[4, 5, 7]], ([[3, 4, 5]], [0], [8]), force=force)
        else:
            amortize(*COMMANDS[request.param], "-o", name, *["--force"] * force)

    write_to("expected")
    return write_to


def content(name):
    return Path(name).read_bytes()


def test_links_are_written_through(write):
    Path("link").symlink_to("elsewhere/file")
    write("link")
    assert content("elsewhere/file") == content("expected")
    for old in (b"short", b"long" * 100_000):
        Path("elsewhere/file").write_bytes(old)
        write("link", force=True)
        assert Path("link").is_symlink() and content("elsewhere/file") == content("expected")
        Path("hard").hardlink_to("elsewhere/file")
        Path("hard").write_bytes(old)
        write("hard", force=True)
        assert content("elsewhere/file") == content("expected")
        Path("hard").unlink()
    assert os.listdir("elsewhere") == ["file"]


def test_a_fifo_and_a_process_substitution_need_no_force(write):
    os.mkfifo("fifo")
    reading, writing = os.pipe()
    with ThreadPoolExecutor() as readers, open(reading, "rb") as pipe:
        received = [readers.submit(content, "fifo"), readers.submit(pipe.read)]
        # Held open here too, so that the readers end even if the command fails.
        with open("fifo", "wb"), open(writing, "wb"):
            write("fifo")
            write(f"/dev/fd/{writing}")
        assert [each.result() for each in received] == [content("expected")] * 2
    assert Path("fifo").is_fifo()


def test_a_device_stays_one(write):
    try:
        os.mknod("null", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
        Path("null").write_bytes(b"")
    except PermissionError:
        pytest.skip("making a device needs privileges")
    write("null")
    write("null", force=True)
    assert Path("null").is_char_device()


def test_a_replaced_file_keeps_its_permissions_and_a_new_one_gets_the_usual(write):
    Path("usual").touch()
    assert Path("expected").stat().st_mode == Path("usual").stat().st_mode
    Path("usual").chmod(0o440)
    os.utime("usual", (0, 0))
    write("usual", force=True)
    assert content("usual") == content("expected")
    assert stat.S_IMODE(Path("usual").stat().st_mode) == 0o440 and Path("usual").stat().st_mtime


def test_a_link_to_standard_output_appends_where_the_shell_does(amortize, run):
    Path("stdout").symlink_to("/dev/fd/1")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        assert start(*COMMANDS["export spans"], "-o", "stdout", stdout=log).wait() == 0
    assert Path("log").read_text() == "earlier\n" + amortize(*COMMANDS["export spans"]).stdout


def test_parquet_is_not_shown_on_a_terminal(amortize):
    Path("stdout").symlink_to("/dev/fd/1")
    shown = on_a_terminal(*COMMANDS["import model"], "-o", "stdout", status=1)
    assert (
        shown
        == "Error: a terminal cannot show this binary output: name a file with -o, or redirect it\n"
    )


def test_a_link_protects_what_it_leads_to(amortize, run):
    Path("link").symlink_to("run/report.json")
    Path("loop").symlink_to("loop")
    report, before = COMMANDS["report"], content("link")
    assert "--force" in amortize(*COMMANDS["import model"], "-o", "link", status=1).stderr
    assert "is an input" in amortize(*report, "-o", "link", "--force", status=2).stderr
    assert "loop of links" in amortize(*report, "-o", "loop", "--force", status=1).stderr
    assert "is not open" in amortize(*report, "-o", "/dev/fd/999", status=1).stderr
    assert content("link") == before


def test_gold_is_kept_if_the_predictions_cannot_be_delivered(amortize, run):
    Path("gold").write_text("old")
    Path("twin").hardlink_to("gold")
    conll = [*COMMANDS["export conll"], "--gold", "gold", "--force", "-o"]
    assert "name one file" in amortize(*conll, "twin", status=2).stderr
    with open("corpus.parquet", "rb") as read_only:
        amortize(*conll, f"/dev/fd/{read_only.fileno()}", status=1)
    assert content("gold") == b"old"


def test_a_failure_reaches_no_target(tmp_path):
    (tmp_path / "file").write_text("old")
    (tmp_path / "hard").hardlink_to(tmp_path / "file")
    (tmp_path / "link").symlink_to("file")
    (tmp_path / "dangling").symlink_to("nothing")
    os.mkfifo(tmp_path / "fifo")
    names = sorted(tmp_path.iterdir())
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in names:
            with pytest.raises(AmortizeError), published_output(path) as draft:
                draft.write_text("half")
                raise AmortizeError
        assert reader.read() == b""
    assert content(tmp_path / "file") == b"old" and sorted(tmp_path.iterdir()) == names


def test_a_hard_link_is_kept_when_space_runs_out(tmp_path):
    (tmp_path / "file").write_text("old")
    (tmp_path / "hard").hardlink_to(tmp_path / "file")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with (
            pytest.raises(OSError, match="too large"),
            published_output(tmp_path / "hard") as draft,
        ):
            draft.write_bytes(bytes(100_000))
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert content(tmp_path / "file") == b"old"
