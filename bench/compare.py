"""Time kmeans beside its peers on the same files, in one run, and check its answer.

kmeans is timed as a whole process, from Parquet on disk to every output written.
Inertia is recomputed here in float64 from each program's centroids, over all rows.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from workloads import CACHE, WORKLOADS, Workload, prepare, read_matrix

ITERATIONS = 20
FAISS_ROWS_PER_CENTROID = 256
PEERS = {"fixed": "sklearn,faiss,onedal", "default": "sklearn,onedal", "sampled": "faiss"}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    inertia: float


def inertia(x: np.ndarray, centroids: np.ndarray, labels: np.ndarray | None = None) -> float:
    """Sum of squared distances to the nearest centroid; with labels, also check that each is nearest."""
    c = centroids.astype(np.float64)
    norms, total = (c * c).sum(1), 0.0
    for i in range(0, len(x), 8192):
        block = x[i : i + 8192].astype(np.float64)
        own = (block * block).sum(1)
        distances = norms - 2 * block @ c.T
        nearest = distances.min(1)
        total += float((nearest + own).sum())
        if labels is not None:
            given = distances[np.arange(len(block)), labels[i : i + 8192]]
            wrong = np.flatnonzero(given - nearest > 1e-12 * (own + norms.max()))
            if len(wrong):
                sys.exit(f"row {i + wrong[0]} is not labelled with its nearest centroid")
    return total


def warm_memory() -> None:
    """Touch free memory. On a virtual machine the first program to do so would otherwise pay for it."""
    np.ones(4 << 30, np.uint8)


def run_kmeans(binary: str, w: Workload, root: Path, mode: str, x: np.ndarray, out: Path) -> Run:
    flags = {
        "fixed": ["--init", str(root / "start.parquet"), "--max-iter", str(ITERATIONS), "--tol", "0"],
        "default": [],
        "sampled": ["--sample", str(FAISS_ROWS_PER_CENTROID * w.k), "--max-iter", "25"],
    }[mode]
    shutil.rmtree(out)
    peak = out.with_suffix(".peak")
    command = [binary, "fit", str(root / "data"), "-k", str(w.k), "-o", str(out), "--quiet", *flags]
    warm_memory()
    t0 = time.perf_counter()
    subprocess.run(["time", "-f", "%M", "-o", peak, *command], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - t0
    model = json.loads((out / "model.json").read_text())
    if mode == "fixed" and model["iterations"] != ITERATIONS and not model["converged"]:
        sys.exit(f"{model['iterations']} iterations, not {ITERATIONS}")
    features = pq.read_schema(root / "start.parquet").names
    labels = pq.read_table(out / "assignments", columns=["cluster"])[0].to_numpy()
    if len(labels) != len(x):
        sys.exit(f"{len(labels)} assignments for {len(x)} rows")
    centroids = read_matrix(out / "centroids.parquet", features)
    return Run(seconds, int(peak.read_text()) / 1024, inertia(x, centroids, labels))


def run_peer(peer: str, w: Workload, root: Path, mode: str, x: np.ndarray, out: Path) -> Run:
    python = CACHE / "spark" / "bin" / "python" if peer == "spark" else sys.executable
    iterations = ITERATIONS if mode == "fixed" else 0
    peak = out.with_suffix(".peak")
    command = [python, Path(__file__).with_name("peer.py"), peer, root, w.k, iterations, out]
    warm_memory()
    done = subprocess.run(["time", "-f", "%M", "-o", peak, *map(str, command)], check=True, stdout=subprocess.PIPE)
    seconds = json.loads(done.stdout.splitlines()[-1])["seconds"]
    peak_mib = np.nan if peer == "spark" else int(peak.read_text()) / 1024  # Spark's JVM is another process
    return Run(seconds, peak_mib, inertia(x, np.load(out / "centroids.npy")))


def compare(w: Workload, args: argparse.Namespace) -> dict[str, float]:
    """Print a row per program, and return kmeans's ratios to the best peer on each measure."""
    root = prepare(w, args.seed)
    x = read_matrix(root / "data")
    runs: dict[str, list[Run]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        out.mkdir()
        for _ in range(args.runs):
            runs.setdefault("kmeans", []).append(run_kmeans(args.binary, w, root, args.mode, x, out))
            for peer in filter(None, args.peers.split(",")):
                runs.setdefault(peer, []).append(run_peer(peer, w, root, args.mode, x, out))
    medians = {
        name: Run(statistics.median(r.seconds for r in rs), max(r.peak_mib for r in rs), rs[0].inertia)
        for name, rs in runs.items()
    }
    for name, r in medians.items():
        print(f"{w.name:11} {name:8} {r.seconds:8.2f} s {r.peak_mib:7.0f} MiB  inertia {r.inertia:.7g}", flush=True)
    ours = medians.pop("kmeans")
    if args.mode == "fixed" and "sklearn" in medians and abs(ours.inertia / medians["sklearn"].inertia - 1) > 1e-3:
        sys.exit("the same iterations from the same start should end at scikit-learn's inertia")
    if not medians:
        return {}
    return {
        "times_faster": min(r.seconds for r in medians.values()) / ours.seconds,
        "memory_share": ours.peak_mib / float(np.fmin.reduce([r.peak_mib for r in medians.values()])),
        "inertia_ratio": ours.inertia / min(r.inertia for r in medians.values()),
    }


def parse(argv: list[str]) -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("binary", help="the kmeans program")
    p.add_argument("workloads", nargs="*", choices=list(WORKLOADS), help="default: all")
    p.add_argument("--mode", choices=list(PEERS), default="fixed")
    p.add_argument("--peers", help="from sklearn, elkan, faiss, onedal, spark; '' for none")
    p.add_argument("--seed", type=int, default=1, help="another seed gives other data")
    p.add_argument("--runs", type=int, default=1)
    args = p.parse_args(argv)
    if args.peers is None:
        args.peers = PEERS[args.mode]
    return args


def show(title: str, ratios: dict[str, float]) -> None:
    print(f"{title:11} => " + "  ".join(f"{name} {value:.5g}" for name, value in ratios.items()), flush=True)


if __name__ == "__main__":
    arguments = parse(sys.argv[1:])
    results = []
    for workload in arguments.workloads or WORKLOADS:
        if ratios := compare(WORKLOADS[workload], arguments):
            show(workload, ratios)
            results.append(ratios)
    if len(results) > 1:
        show("geometric", {name: statistics.geometric_mean(r[name] for r in results) for name in results[0]})
