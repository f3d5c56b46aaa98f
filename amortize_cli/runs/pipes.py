"""Corpora that come through pipes. They are copied to files, as a corpus is read more than once."""

from __future__ import annotations

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from amortize_cli.base.errors import InputError, SettingsError
from amortize_cli.base.streams import descriptor_of
from amortize_cli.formats.corpus import files
from amortize_cli.formats.parquet_file import is_parquet
from amortize_cli.formats.run_layout import PIPE, RUNS_FOLDER, STANDARD_INPUT
from amortize_cli.runs.options import RunOptions, is_pipe


@contextmanager
def pipes_copied(options: RunOptions) -> Iterator[RunOptions]:
    """Yield the options with a copy in place of each pipe. The copies last as long as the block."""
    pipes = [path for path in options.inputs if is_pipe(path)]
    if not pipes:
        yield options
        return
    names = [STANDARD_INPUT if descriptor_of(p) == 0 else f"{PIPE}{p}" for p in pipes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"{twice[0]} can be read only once: name it once")
    with _scratch(options) as folder:
        copies = {
            pipe: _copy(pipe, name, folder / f"{number}.jsonl")
            for number, (pipe, name) in enumerate(zip(pipes, names, strict=True))
        }
        yield replace(
            options,
            corpus=tuple(copies.get(path, path) for path in options.corpus),
            constraints=options.constraints
            and copies.get(options.constraints, options.constraints),
            pipe_names=dict(zip(copies.values(), names, strict=True)),
        )


def open_inputs(options: RunOptions) -> files.Corpus:
    """Open the corpus so that every message names a pipe, and not its copy."""

    def renamed(message: str) -> str:
        for copy, name in options.pipe_names.items():
            message = message.replace(str(copy), name)
        return message

    def rename(record: logging.LogRecord) -> bool:
        record.msg, record.args = renamed(record.getMessage()), ()
        return True

    keys = ["class_key"] if options.settings.classes == "key" else []
    files.log.addFilter(rename)
    try:
        corpus = files.open_corpus(options.corpus, options.constraints, [*keys, *options.keep])
    except InputError as error:
        raise InputError(renamed(str(error))) from error
    finally:
        files.log.removeFilter(rename)
    for file in filter(None, [*corpus.files, corpus.constraints]):
        file.source.name = renamed(file.source.name)
    return corpus


@contextmanager
def _scratch(options: RunOptions) -> Iterator[Path]:
    def remove_if_empty(folder: Path) -> None:
        with suppress(OSError):
            folder.rmdir()

    # A cluster's workers see the run's folder, but not this machine's TMPDIR.
    shared = None if options.scheduler is None else options.out or RUNS_FOLDER
    with ExitStack() as stack:
        if shared and not shared.is_dir():
            shared.mkdir(parents=True)
            stack.callback(remove_if_empty, shared)
        scratch = tempfile.TemporaryDirectory(prefix=".amortize-", dir=shared)
        yield Path(stack.enter_context(scratch)).absolute()


def _copy(pipe: Path, name: str, copy: Path) -> Path:
    remedy = "pipe JSON Lines into it, or name a file"
    is_stdin = name == STANDARD_INPUT
    if sys.stdin is None if is_stdin else not pipe.exists():
        raise InputError(f"{name} is not open: {remedy}")
    with nullcontext(sys.stdin.buffer) if is_stdin else pipe.open("rb") as source:
        if source.isatty():
            raise SettingsError(f"{name} is a terminal: {remedy}")
        with copy.open("wb") as target:
            shutil.copyfileobj(source, target)
    if not copy.stat().st_size:
        raise InputError(f"{name} is empty: check the command that writes to it")
    return copy.rename(copy.with_suffix(".parquet")) if is_parquet(copy) else copy
