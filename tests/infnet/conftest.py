import importlib.util

import pytest

from tests.infnet import synthetic

if not all(map(importlib.util.find_spec, ["torch", "safetensors"])):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """These networks are so small that more threads only wait for each other."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    synthetic.write_all(folder)
    return folder


@pytest.fixture
def write(tmp_path):
    """Write text exactly as given, and return its path."""

    def write_file(text, name="file.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_file
