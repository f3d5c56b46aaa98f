import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from amortize_cli.cli import main


@pytest.fixture
def shared():
    """The folder of real corpora and data sets, which the repository does not hold."""
    if not os.environ.get("AMORTIZE_SHARED"):
        pytest.skip("set AMORTIZE_SHARED to test on real data")
    return Path(os.environ["AMORTIZE_SHARED"])


@pytest.fixture
def amortize(tmp_path, monkeypatch):
    """Run the command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, catch_exceptions=False, prog_name="amortize")
        assert result.exit_code == status, result.output
        return result

    return invoke
