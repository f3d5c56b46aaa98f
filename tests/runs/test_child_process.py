"""A worker process that dies at the worst moment."""

from concurrent.futures import BrokenExecutor

import pytest

from amortize_cli.runs.child_process import ChildProcess

# It sends the length of a reply and only its start, as a child does that is killed meanwhile.
HALF_A_REPLY = """
import gc, multiprocessing.queues, os, struct
(replies,) = (each for each in gc.get_objects() if type(each) is multiprocessing.queues.SimpleQueue)
os.write(replies._writer.fileno(), struct.pack("!i", 1000) + b"start")
os._exit(1)
"""


def test_a_child_that_dies_while_replying_is_noticed_and_replaced():
    with ChildProcess() as child:
        with pytest.raises(BrokenExecutor):
            child.submit(exec, HALF_A_REPLY, {}).result(timeout=120)
        assert child.submit(abs, -3).result(timeout=120) == 3
