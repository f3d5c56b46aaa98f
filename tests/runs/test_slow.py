import math
from collections import Counter
from io import StringIO

import pyarrow as pa
import pytest

from amortize_cli.runs import worker
from amortize_cli.runs.checkpoints import Checkpoints, Segment
from amortize_cli.runs.progress import progress_shown
from amortize_cli.runs.slow import SlowPrograms, take_notes
from tests.corpora import pick_one, write


def test_a_program_is_named_whenever_its_time_has_doubled(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    slow, named = SlowPrograms(checkpoints, pa.array([7, 8]), 0), []
    for seconds in [*range(50), 200, 201]:
        slow.name([(1, seconds, 12.5, 13.0)])
        named += take_notes(checkpoints)
    assert named == [
        f"Still solving id 8 after {seconds} s: best value 12.5, bound 13"
        for seconds in (10, 20, 40, 200)
    ]


def test_an_id_stays_one_line_of_text_and_missing_figures_are_words(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    slow = SlowPrograms(checkpoints, pa.array(["../a\n\x1b[2J", None]), 100)
    slow.name([(0, 11, math.nan, math.nan), (1, 11, -3.0, -math.inf)])
    assert take_notes(checkpoints) == [
        r"Still solving id ../a\n\x1b[2J after 11 s: no answer yet, no bound yet",
        "Still solving row 101 after 11 s: best value -3, no bound yet",
    ]


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_workers_note_reaches_a_log_unless_quiet(amortize, monkeypatch, quiet):
    def leave_a_note(self):
        SlowPrograms(self._job.checkpoints, pa.array(["x"]), 0).name([(0, 10, 1.0, 2.0)])

    monkeypatch.setattr(worker.Worker, "_save_cache", leave_a_note)
    errors = amortize("run", write("c.jsonl", pick_one()), *quiet).stderr
    assert errors == "Still solving id x after 10 s: best value 1, bound 2\n" * (not quiet)


def test_a_note_gets_a_line_of_its_own_above_the_bar(monkeypatch, tmp_path):
    class Terminal(StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with progress_shown(checkpoints := Checkpoints(tmp_path), 10, quiet=False) as show:
        checkpoints.write(Segment(0, 3, "whole"), pa.table({"id": [0, 1, 2]}), Counter())
        SlowPrograms(checkpoints, pa.array(["x"]), 3).name([(0, 10, 1.0, 2.0)])
        show()
        above, below = screen.getvalue().split("\n")
    *_, wiped, note = above.split("\r")
    assert wiped.isspace() and note.startswith("Still solving id x") and "30%" in below
