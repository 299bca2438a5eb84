"""Time kmeans through each way that it is called: its flags, formats, stores and workers, and at scale.

Each section prints a table. Times are medians of whole processes.
"""

import argparse
import dataclasses
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv, ipc
from scipy.spatial.distance import cdist

from services import Argument, Timed, bucket, median, timed, workers
from workloads import WORKLOADS, Workload, as_table, mixture, prepare, read_matrix

# None of the yardstick's shapes.
TABLE = Workload("paths", 2_000_000, 21, 40, "float32", False, mixture(60, 0.7))


def fixed(root: Path, k: int, iterations: int = 20) -> list[Argument]:
    return ["-k", k, "--init", root / "start.parquet", "--max-iter", iterations, "--tol", 0]


def show(name: str, run: Timed, against: float | None = None) -> None:
    ratio = f"{run.seconds / against:6.2f} x" if against else ""
    print(f"{name:34} {run.seconds:7.3f} s {run.peak_mib:6.0f} MiB {run.iterations:4} iterations {ratio}", flush=True)


def compare(cases: Mapping[str, Callable[[], Timed]], rounds: int) -> None:
    """Show each case beside the first. They run in turns, so that a slow spell of the machine falls on all."""
    results = [[run() for run in cases.values()] for _ in range(rounds)]
    medians = [median(list(runs)) for runs in zip(*results, strict=True)]
    for name, run in zip(cases, medians, strict=True):
        show(name, run, medians[0].seconds)


def clock(work: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def inputs(binary: str, seed: int, scratch: Path) -> None:
    """Preprocessing and formats, beside the plain run."""
    root, rng = prepare(TABLE, seed), np.random.default_rng(seed)
    x, flags = read_matrix(root / "data"), fixed(root, TABLE.k)
    table, holed = as_table(x, False), x.copy()
    holed[rng.random(x.shape) < 0.01] = np.nan
    pq.write_table(table, scratch / "plain.parquet")
    pq.write_table(table.append_column("w", pa.array(rng.random(len(x)))), scratch / "weighted.parquet")
    pq.write_table(pa.Table.from_pandas(as_table(holed, False).to_pandas()), scratch / "holed.parquet")
    for name, codec in ("lz4", "lz4"), ("plain", None):
        with ipc.new_file(scratch / f"{name}.arrow", table.schema, options=ipc.IpcWriteOptions(compression=codec)) as f:
            f.write_table(table, max_chunksize=65536)
    csv.write_csv(table, scratch / "plain.csv")
    os.sync()
    cases = [
        "plain.parquet",
        "plain.parquet --scale standard",
        "plain.parquet --scale minmax",
        "plain.parquet --metric cosine",
        "weighted.parquet --weights w",
        "holed.parquet --missing skip",
        "holed.parquet --missing mean",
        "plain.arrow",
        "lz4.arrow",
    ]
    fit = functools.partial(timed, binary, "fit", *flags, runs=1)
    compare({case: functools.partial(fit, scratch / case.split()[0], *case.split()[1:]) for case in cases}, rounds=25)
    phases = timed(binary, "fit", scratch / "plain.csv", *flags).phases
    theirs = clock(lambda: pd.read_csv(scratch / "plain.csv"))
    print(f"CSV planned and loaded in {phases['plan'] + phases['load']:.2f} s; pandas.read_csv {theirs:.2f} s")


def flags(binary: str, seed: int, scratch: Path) -> None:
    """Every other flag, on default settings, at three sizes."""
    for rows in 1_000, 1_000_000, 10_000_000:
        data, model = (
            prepare(dataclasses.replace(TABLE, name=f"flags-{rows}", rows=rows, dims=11), seed) / "data",
            scratch / str(rows),
        )
        subprocess.run([binary, "fit", data, "-k", "14", "-o", model, "--quiet"], check=True)
        runs = 1 if rows > 1_000_000 else 3
        for case in [
            "",
            *(
                f"--init {name}"
                for name in ["kmeans++", "random", "furthest", "sharding", "sorted", "projection", "spaced"]
            ),
            "--restarts 3",
            f"--sample {rows // 10}",
            "--outliers 0.01",
            "--groups 4",
            "--keep *",
            "--format csv",
            "--method fuzzy --max-iter 10",
            "--method fuzzy --max-iter 10 --fuzziness 1.5",
            "-k 2..14",
        ]:
            show(f"{rows} {case}", timed(binary, "fit", data, "-k", 14, *case.split(), runs=runs))
        show(f"{rows} --previous", timed(binary, "fit", data, "-k", 14, "--previous", model, runs=runs))
        show(f"{rows} predict", timed(binary, "predict", model, data, runs=runs))
        with bucket(data) as url, workers(binary, 2, "--allow", "/") as remote:
            commands: list[list[Argument]] = [["fit", "-k", 14], ["predict", model]]
            for command in commands:
                show(f"{rows} {command[0]}, S3", timed(binary, *command, url, out=f"{url}-out", runs=runs))
                show(f"{rows} {command[0]}, workers", timed(binary, *command, data, *remote, runs=runs))
                show(f"{rows} {command[0]}, both", timed(binary, *command, url, *remote, out=f"{url}-out", runs=runs))


def remote(binary: str, seed: int, scratch: Path) -> None:
    """Two one-thread workers that read from MinIO, beside the embedded run."""
    w = WORKLOADS["vectors"]
    root = prepare(w, seed)
    with bucket(root / "data") as url, workers(binary, 2) as fleet:
        fit, out = functools.partial(timed, binary, "fit", *fixed(root, w.k), runs=1), f"{url}-out"
        compare(
            {
                "embedded, local files": lambda: fit(root / "data"),
                "embedded, MinIO": lambda: fit(url, out=out),
                "two workers, MinIO": lambda: fit(url, *fleet, out=out),
            },
            rounds=9,
        )


def predict(binary: str, seed: int, scratch: Path) -> None:
    """Predict beside scikit-learn's read, predict and write, and the report's share of a fit."""
    for w in WORKLOADS.values():
        root, model = prepare(w, seed), scratch / w.name
        subprocess.run(
            list(map(str, [binary, "fit", root / "data", *fixed(root, w.k, 1), "-o", model, "-q"])), check=True
        )
        peer: list[Argument] = [sys.executable, Path(__file__).with_name("peer.py"), "predict", root, w.k, 0, scratch]
        ours, theirs = [], []
        for _ in range(3):
            theirs.append(json.loads(subprocess.check_output(list(map(str, peer))))["seconds"])
            ours.append(timed(binary, "predict", model, root / "data", runs=1).seconds)
        mine, seconds = statistics.median(ours), statistics.median(theirs)
        fit = timed(binary, "fit", root / "data", *fixed(root, w.k), runs=1)
        print(
            f"{w.name:11} {mine:6.2f} s, scikit-learn {seconds:6.2f} s: {seconds / mine:4.1f} x;"
            f" report and centroids are {fit.phases['report'] / fit.seconds:.1%} of a fit",
            flush=True,
        )


def methods(binary: str, seed: int, scratch: Path) -> None:
    """Fuzzy c-means beside NumPy, and Ward's tree at a large k."""
    w, iterations = dataclasses.replace(TABLE, name="fuzzy", rows=1_000_000, dims=10, k=8), 10
    root = prepare(w, seed)

    def reference(fuzziness: float) -> None:
        x, c = read_matrix(root / "data").astype(np.float64), read_matrix(root / "start.parquet").astype(np.float64)
        for _ in range(iterations + 1):
            shares = np.maximum(cdist(x, c, "sqeuclidean"), 1e-30) ** (-1 / (fuzziness - 1))
            weights = (shares / shares.sum(1, keepdims=True)) ** fuzziness
            c = weights.T @ x / weights.sum(0)[:, None]

    for m in 2.0, 1.7:
        ours = timed(binary, "fit", root / "data", *fixed(root, w.k, iterations), "--method", "fuzzy", "--fuzziness", m)
        show(f"fuzziness {m}, against NumPy", ours, clock(functools.partial(reference, m)))
    root = prepare(Workload("ward", 20_000, 128, 10_000, "float32", True, mixture(500, 0.8)), seed)
    show("k=10000, --groups 20", timed(binary, "fit", root / "data", *fixed(root, 10_000, 1), "--groups", 20, runs=1))


def scale(binary: str, seed: int, scratch: Path) -> None:
    """Ten times the rows, and 64 workers."""
    for rows in 1_000_000, 10_000_000:
        w = Workload(f"scale-{rows}", rows, 48, 512, "float32", True, mixture(1000, 0.8))
        root = prepare(w, seed)
        for count in [2] if rows < 10_000_000 else [2, 64]:
            with workers(binary, count, "--allow", "/", "--memory", "8GiB") as fleet:
                run = timed(binary, "fit", root / "data", *fixed(root, w.k), *fleet, runs=3 if count == 2 else 1)
            print(
                f"{rows:9} rows, {count:2} workers: {run.phases['iterate'] / (run.iterations + 1):.4f} s a pass;"
                f" the coordinator used {run.cpu_seconds:.2f} CPU-s and {run.peak_mib:.0f} MiB",
                flush=True,
            )


def spill(binary: str, seed: int, scratch: Path) -> None:
    """8 GiB of rows, in memory and under --memory 1GiB."""
    shape = ["--rows", 2**24, "--dims", 128, "--clusters", 2000, "--vector", "--seed", seed]
    subprocess.run(list(map(str, [binary, "generate", "-o", scratch / "data", *shape, "-q"])), check=True)
    job: list[Argument] = ["fit", scratch / "data", "-k", 1024, "--init", "random", "--max-iter", 20, "--tol", 0]
    whole = timed(binary, *job, runs=1)
    show("in memory", whole)
    spilled = timed(binary, *job, "--memory", "1GiB", runs=1)
    show("--memory 1GiB", spilled, whole.seconds)
    if spilled.inertia != whole.inertia:
        raise SystemExit("the two results differ")


SECTIONS = {section.__name__: section for section in [inputs, flags, remote, predict, methods, scale, spill]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the kmeans program")
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS), help="default: all")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in args.sections or SECTIONS:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[name](args.binary, args.seed, Path(folder))
