"""A run's folder: who holds it, whether it is finished, and publishing its two files."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import filelock

from amortize_cli.base.errors import AmortizeError
from amortize_cli.base.files import publish, published
from amortize_cli.base.settings import Settings
from amortize_cli.formats.run_layout import (
    CHECKPOINTS_PREFIX,
    FORMAT_VERSION,
    REPORT,
    RUNS_FOLDER,
    SOLUTIONS,
    new_run_folder,
)
from amortize_cli.runs.checkpoints import Checkpoints
from amortize_cli.runs.options import RunOptions

MANIFEST = "manifest.json"
# On NFS, only a lock on a regular file holds across hosts.
LOCK = ".amortize-lock"

Json = dict[str, Any]


def read_json(path: Path) -> Json:
    """Read a report or a manifest, refusing one that a later release wrote."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        version = int(content["format_version"])
    except (ValueError, TypeError, KeyError) as error:
        raise AmortizeError(f"{path} was not written by amortize, or is damaged") from error
    if version > FORMAT_VERSION:
        problem = f"has format {version}, and this release reads format {FORMAT_VERSION}"
        raise AmortizeError(f"{path} {problem}: upgrade amortize")
    return content


def write_json(path: Path, content: Json) -> None:
    with published(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def choose(cls, options: RunOptions, identity: Json) -> RunFolder:
        """Return --out, the run under runs/ that --resume means, or a new folder there."""
        if options.out is not None:
            return cls(options.out)
        if options.resume and RUNS_FOLDER.is_dir():
            paths = sorted(RUNS_FOLDER.iterdir(), key=lambda path: -path.stat().st_mtime)
            runs = [(folder, folder.record()) for folder in map(cls, paths) if folder.path.is_dir()]
            for folder, record in runs:
                if record and not differences(record, identity):
                    return folder
            for folder, record in runs:
                # The same command as this unfinished run, though not the same work: refuse it.
                same_files = record and record["corpus"]["files"] == identity["corpus"]["files"]
                if same_files and folder.checkpoints():
                    return folder
        return cls(new_run_folder(options.settings.scheme))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the folder. The system lets go of the lock however the process ends.

        A folder that is empty afterwards is removed.
        """
        if self.path.exists() and not self.path.is_dir():
            raise AmortizeError(f"{self.path} is a file: --out names a folder")
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            yield  # --resume may still find that it is finished.
            return
        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout as error:
            remedy = "wait for it, or name another folder with --out"
            raise AmortizeError(f"another run is using {self.path}: {remedy}") from error
        try:
            yield
        finally:
            with suppress(OSError):
                (self.path / LOCK).unlink()  # while held, or it could be the next run's
            lock.release()
            with suppress(OSError):
                self.path.rmdir()

    def checkpoints(self) -> Checkpoints | None:
        manifests = sorted(self.path.glob(f"{CHECKPOINTS_PREFIX}*/{MANIFEST}"))
        return Checkpoints(manifests[0].parent.absolute()) if manifests else None

    def record(self) -> Json | None:
        """Return the manifest of the unfinished run here, or else the report of a finished one."""
        checkpoints = self.checkpoints()
        path = checkpoints.folder / MANIFEST if checkpoints else self.path / REPORT
        return read_json(path) if path.exists() else None

    def holds_a_run(self) -> bool:
        return bool(self.checkpoints()) or any(
            (self.path / n).exists() for n in (SOLUTIONS, REPORT)
        )

    def begin(self, manifest: Json, earlier: Checkpoints | None) -> Checkpoints:
        """Start an attempt under a new name, so that no worker of an old one can write to it."""
        folder = (self.path / f"{CHECKPOINTS_PREFIX}{uuid.uuid4().hex[:12]}").absolute()
        if earlier is None:
            self.discard_checkpoints()
            folder.mkdir()
        else:
            earlier.folder.rename(folder)
        write_json(folder / MANIFEST, manifest)
        return Checkpoints(folder)

    def finish(self, checkpoints: Checkpoints, report: Json) -> None:
        """Publish the report last: a folder with a report holds the solutions that it describes."""
        write_json(checkpoints.folder / REPORT, report)
        (self.path / REPORT).unlink(missing_ok=True)
        publish(checkpoints.folder / SOLUTIONS, self.path / SOLUTIONS)
        publish(checkpoints.folder / REPORT, self.path / REPORT)
        self.discard_checkpoints()

    def discard_checkpoints(self) -> None:
        for folder in self.path.glob(f"{CHECKPOINTS_PREFIX}*"):
            # Without its manifest, a half-deleted folder is not a run.
            (folder / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)


def differences(record: Json, identity: Json) -> list[str]:
    """Say how a stored run differs from the one now asked for, in what decides the answers."""
    found = []
    if record.get("corpus", {}).get("hash") != identity["corpus"]["hash"]:
        found.append("the corpus's content has changed")
    # A release that did not know a setting worked as its default does.
    before = asdict(Settings()) | record.get("settings", {})
    for name, value in identity["settings"].items():
        if before.get(name, value) != value:
            old, new = ("not set" if each is None else each for each in (before[name], value))
            found.append(f"the setting --{name.replace('_', '-')} was {old} and is now {new}")
    return found
