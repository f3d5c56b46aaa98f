"""The checks of docs/scaling.md: corpus size, jobs, a Dask cluster on loopback, and kills.

python -m benchmarks.scaling [FOLDER] [--only size|jobs|cluster|kills]
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks import harness
from benchmarks.catalog import Catalog
from benchmarks.harness import AMORTIZE, figure, median_by, note, print_table

REPEATS, JOB_REPEATS, KILLS = 3, 5, 20


def values(out: Path) -> np.ndarray:
    return pq.read_table(out / "solutions.parquet", columns=["value"])["value"].to_numpy()


def insist_on(expected: np.ndarray, out: Path) -> None:
    if not np.allclose(values(out), expected, rtol=0, atol=1e-8 * np.abs(expected).max()):
        sys.exit(f"{out} differs from the run with one job")


def size(corpora: Catalog, scratch: Path) -> None:
    """One file of ten copies, so that neither caching nor file boundaries flatter it."""
    source, tenfold, out = (
        pq.ParquetFile(corpora["srl-warm"]),
        scratch / "ten.parquet",
        scratch / "out",
    )
    with pq.ParquetWriter(tenfold, source.schema_arrow, compression="zstd") as writer:
        for group in list(range(source.num_row_groups)) * 10:
            writer.write_table(source.read_row_group(group))
    rows, reports = [], []
    for path in (corpora["srl-warm"], tenfold):
        reports.append(
            median_by("wall", [harness.run(out, path, "--no-cache") for _ in range(REPEATS)])
        )
        now, first = reports[-1], reports[0]
        cells = (f"{figure(now[key])} ({now[key] / first[key]:.2f}x)" for key in ("wall", "peak"))
        written = (out / "solutions.parquet").stat().st_size / now["instances"]
        rows.append([f"{now['instances']:,}", *cells, figure(written)])
    print_table("Size", ["Rows", "Seconds", "Peak MiB", "Output bytes a row"], rows)
    tenfold.unlink()


def side_by_side(scratch: Path, *arguments: object) -> float:
    """The mean inference of two separate runs at once: a shared machine's cores slow each other."""
    with ThreadPoolExecutor(2) as pool:
        reports = pool.map(lambda name: harness.run(scratch / name, *arguments), "ab")
        return statistics.mean(report["inference_seconds"] for report in reports)


def jobs(corpora: Catalog, scratch: Path) -> None:
    rows, out = [], scratch / "out"
    for corpus, scheme in [("relations", "baseline"), *((name, "auto") for name in corpora.names)]:
        note(f"{corpus} {scheme}")
        arguments = corpora[corpus], "--no-cache", "--scheme", scheme, "--baseline-sample", 0
        rounds = []
        for _ in range(JOB_REPEATS):
            one, expected = harness.run(out, *arguments), values(out)
            two = harness.run(out, *arguments, "--jobs", 2)
            insist_on(expected, out)
            inference = one["inference_seconds"]
            separate = side_by_side(scratch, *arguments) / 2 if inference > 0.1 else np.nan
            rounds.append((inference, two["inference_seconds"], separate, one["wall"], two["wall"]))
        inference, shared, separate, wall, shared_wall = np.median(rounds, axis=0)
        # Processes add up their inference, which says nothing of the time on the clock.
        ratios = shared / inference if scheme == "auto" else np.nan, separate / inference
        figures = inference, *ratios, wall, shared_wall / wall
        rows.append([corpus, f"`{scheme}`", *("" if np.isnan(x) else figure(x) for x in figures)])
    inference_header = "Inference of 1 job, s", "2 jobs, as a share", "Two separate runs, halved"
    header = "Corpus", "Scheme", *inference_header, "Whole process, s", "2 jobs, as a share"
    print_table("Jobs", header, rows)


def cluster(corpora: Catalog, scratch: Path) -> None:
    from distributed import Client

    with ExitStack() as stack:

        def start(*arguments: object) -> subprocess.Popen:
            local = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = scratch / "cluster.json"
        start("scheduler", "--port=0", "--scheduler-file", file)
        workers = [
            start("worker", "--scheduler-file", file, "--nthreads=1", "--no-nanny") for _ in "ab"
        ]
        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        on_cluster = "--no-cache", "--scheduler", json.loads(file.read_text())["address"]
        rows, out = [], scratch / "cluster"
        for corpus, scheme in (("relations", "baseline"), ("srl-warm", "auto")):
            alone = harness.run(out, corpora[corpus], "--scheme", scheme, "--no-cache")["wall"]
            expected = values(out)
            wall = harness.run(out, corpora[corpus], "--scheme", scheme, *on_cluster)["wall"]
            insist_on(expected, out)
            rows.append([corpus, f"`{scheme}`", figure(alone), figure(wall), figure(alone / wall)])

        command = [*AMORTIZE, "run", corpora["srl-warm"], "--out", out, "--force", *on_cluster]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None and len(list(out.glob(".checkpoints-*/*.whole"))) < 3:
                time.sleep(0.005)
            was_running = run.poll() is None
            workers[0].kill()
        insist_on(expected, out)
        print_table(
            "Two Dask workers", ["Corpus", "Scheme", "1 job, s", "Cluster, s", "Gain"], rows
        )
        print(f"\nWorker killed midway: {was_running}; exit status {run.returncode}; same values.")


def kills(corpora: Catalog, scratch: Path) -> None:
    """Kill a run at a random moment and resume it, starting afresh whenever it gets to finish."""
    corpus, out, cache, rng = (
        corpora["srl-test"],
        scratch / "killed",
        scratch / "cache",
        random.Random(0),
    )
    whole = harness.run(scratch / "out", corpus, "--scheme", "thm1", "--no-cache")["wall"]
    expected, killed, finished = values(scratch / "out"), 0, 0
    command = [
        *AMORTIZE,
        "run",
        corpus,
        "--scheme=thm1",
        "--out",
        out,
        "--cache",
        cache,
        "--resume",
    ]
    while True:
        limit, jobs = rng.uniform(0, whole) if killed < KILLS else None, rng.choice("12")
        with suppress(subprocess.TimeoutExpired):
            killed += 1
            subprocess.run(
                [*command, "--jobs", jobs], stdout=subprocess.DEVNULL, timeout=limit, check=True
            )
            killed, finished = killed - 1, finished + 1
            insist_on(expected, out)
            harness.timed(*AMORTIZE, "cache", "verify", "--cache", cache)
            if limit is None:
                break
            shutil.rmtree(out), shutil.rmtree(cache, ignore_errors=True)
    print(f"\n{killed} kills over {finished} runs: every value right, every cache sound.")


def main() -> None:
    parts = {part.__name__: part for part in (size, jobs, cluster, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpora = Catalog(arguments.folder, Path(scratch))
        print(corpora.describe())
        for name in [arguments.only] if arguments.only else parts:
            parts[name](corpora, Path(scratch))


if __name__ == "__main__":
    main()
