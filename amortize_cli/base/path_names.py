"""What the name of a file or folder means, as typed: `Path` drops the slashes that tell."""

from __future__ import annotations

import os
import re
from pathlib import Path

from amortize_cli.base.errors import SettingsError
from amortize_cli.base.streams import STDOUT

Name = str | os.PathLike[str]

# A `Path` has lost the second slash, so there only the scheme tells a URL from a folder.
_URL = re.compile(
    r"[a-z][a-z\d+.:-]*://|(s3[an]?|gc?s|az|abfss?|wasbs?|hdfs|dbfs|hf|https?|s?ftp|file):/",
    re.IGNORECASE,
)
_FILE_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|xlsx?|ods|parquet|parq|pq|arrow|feather|jsonl?|ndjson|xml|toml|ya?ml|conllu?"
    r"|props|html?|md|tex|pdf|np[yz]|pkl|pickle|pth?|ckpt|safetensors|onnx|h5|bin"
    r"|gz|bz2|xz|zst|zip|tar|tgz)\Z",
    re.IGNORECASE,
)


def local_path(name: Name) -> Path:
    text = os.fspath(name)
    if not text:
        raise SettingsError("the name is empty: name a file or a folder")
    if _URL.match(text):
        remedy = "name a local path, and copy the data or mount its storage there"
        raise SettingsError(f"{text} is a URL, which amortize does not open: {remedy}")
    # A shell leaves the ~ of --out=~/run as it is.
    return Path(os.path.expanduser(text))


def output_file(name: Name) -> Path:
    text, path = os.fspath(name), local_path(name)
    if text.endswith("/"):
        raise SettingsError(f"{text} is a folder's name: name a file to write")
    return STDOUT if text == "-" else path


def output_folder(name: Name) -> Path:
    """A folder that exists, or is typed with a final slash, may have any name."""
    text, path = os.fspath(name), local_path(name)
    if text == "-":
        raise SettingsError("a folder is written here, and - is standard output: name a folder")
    if not path.exists() and (suffix := _FILE_SUFFIX.search(text)):
        remedy = f"leave out {suffix[0]}, or write {text}/ for a folder of that name"
        raise SettingsError(f"a folder is written here, and {text} is a file's name: {remedy}")
    # No folder can be made through a link that leads nowhere yet.
    return Path(os.path.realpath(path)) if path.is_symlink() and not path.exists() else path
