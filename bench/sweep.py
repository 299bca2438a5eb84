"""Time kmeans beside scikit-learn over a grid of dimensions, k and kinds of data, and check every label.

Both read Parquet, run the same iterations from the same start, and write labels.
"""

import argparse
import itertools
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np

from compare import ITERATIONS, run_kmeans, warm_memory
from peer import run_in_memory
from workloads import Workload, mixture, prepare, read_matrix

DIMS = [1, 2, 3, 7, 17, 50, 100, 384, 1536]
KS = [2, 10, 100, 1000, 10000]
KINDS = ["float32", "float64", "heavy-tailed", "mostly-zero"]


def shape(dims: int, k: int, kind: str) -> Workload:
    """As many rows as keep scikit-learn busy for about a second, but at least five a cluster."""
    rows = max(5 * k, min(4_000_000, 2**26 // dims, 8 * 10**9 // (k * (dims + 32))))

    def draw(rng: np.random.Generator, rows: int, dims: int) -> np.ndarray:
        x = mixture(max(20, k // 2), 0.8)(rng, rows, dims)
        if kind == "heavy-tailed":
            return x * rng.lognormal(0, 1.5, (rows, 1))
        if kind == "mostly-zero":  # each row keeps at least one value, so that there are k distinct rows
            kept = rng.random(x.shape) < 0.05
            kept[np.arange(rows), rng.integers(dims, size=rows)] = True
            return x * kept
        return x + 1e-3 * rng.random(x.shape)  # fills the low bits of a float64

    dtype = "float64" if kind == "float64" else "float32"
    return Workload(f"sweep-{dims}-{k}-{kind}", rows, dims, k, dtype, dims >= 100, draw)


def times_faster(binary: str, w: Workload, seed: int) -> float:
    root = prepare(w, seed)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "out"
            out.mkdir()
            warm_memory()
            theirs = run_in_memory("sklearn", root, w.k, ITERATIONS, out).seconds
            ours = run_kmeans(binary, w, root, "fixed", read_matrix(root / "data"), out).seconds
    finally:
        shutil.rmtree(root)
    print(f"{w.name:30} {w.rows:8} rows {ours:6.2f} s {theirs:6.2f} s {theirs / ours:6.1f}", flush=True)
    return theirs / ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the kmeans program")
    parser.add_argument("--dims", type=int, nargs="+", default=DIMS)
    parser.add_argument("-k", type=int, nargs="+", default=KS)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(f"{'shape':44} {'kmeans':>8} {'sklearn':>8}  ratio")
    grid = itertools.product(args.dims, args.k, args.kinds)
    ratios = [times_faster(args.binary, shape(*cell), args.seed) for cell in grid]
    print(f"least {min(ratios):.2f}  geometric mean {statistics.geometric_mean(ratios):.2f}")
