"""Time `kmeans dedup` beside FAISS's IVF range search, and check both against a full search.

`words` is used as it is. In `embeddings`, a tenth of the rows are replaced by noisy copies of others.
FAISS's time includes reading and training. It is that of its quickest setting that finds 99% of the duplicates.
"""

import argparse
import json
import math
import subprocess
import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
import pyarrow.parquet as pq

from workloads import WORKLOADS, as_table, prepare, read_matrix

SIMILARITY = {"words": 0.9, "embeddings": 0.95}
WANTED_RECALL = 0.99
BATCH_ROWS = 1024


def plant_copies(x: np.ndarray, least: float, rng: np.random.Generator) -> None:
    """Replace a tenth of the unit rows by copies of others, whose similarities are spread evenly from least to 1."""
    order = rng.permutation(len(x))
    copies = order[: len(x) // 10]
    originals = x[rng.choice(order[len(copies) :], len(copies))]
    # The differences between rows have the data's own spectrum, which is harder on an index than white noise.
    noise = x[rng.choice(len(x), len(copies))] - x[rng.choice(len(x), len(copies))]
    noise -= originals * (noise * originals).sum(axis=1, keepdims=True)
    similarity = rng.uniform(least, 1, (len(copies), 1))
    x[copies] = similarity * originals + np.sqrt(1 - similarity**2) * unit(noise)


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30)


def full_search(x: np.ndarray, rows: np.ndarray, similarity: float) -> np.ndarray:
    """Return those of the sorted rows that are similar to an earlier row."""
    found = []
    for batch in np.array_split(rows, math.ceil(len(rows) / BATCH_ROWS)):
        products = x[batch] @ x[: batch[-1] + 1].T
        found += [row for row, line in zip(batch, products, strict=True) if (line[:row] >= similarity).any()]
    return np.array(found, dtype=np.int64)


def run_kmeans(binary: str, path: Path, x: np.ndarray, similarity: float, truth: np.ndarray) -> float:
    out = path.with_name("out")
    command = [binary, "dedup", str(path), "--similarity", str(similarity), "-o", str(out), "--quiet", "--json"]
    start = time.perf_counter()
    model = json.loads(subprocess.check_output(command))
    seconds = time.perf_counter() - start
    marks = pq.read_table(out / "assignments", filters=[("duplicate", "=", True)])
    rows, matches = marks["source_row"].to_numpy(), marks["duplicate_of_row"].to_numpy()
    exact = (unit(x[rows].astype(np.float64)) * unit(x[matches].astype(np.float64))).sum(axis=1)
    wrong = ((exact < similarity - 1e-12) | (matches >= rows)).sum()
    phases = ", ".join(f"{phase['name']} {phase['seconds']:.1f}" for phase in model["phases"])
    print(f"  kmeans: {seconds:.1f} s, recall {np.isin(truth, rows).mean():.4f}, {wrong} of {len(rows)} marks wrong")
    print(f"    k {model['k']}, {model['duplicates']}\n    {phases}", flush=True)
    return seconds


def run_faiss(path: Path, lists: int, similarity: float, truth: np.ndarray) -> float:
    """Return the time with the fewest probes that reach the recall, which are found outside the clock."""
    start = time.perf_counter()
    x = read_matrix(path)
    faiss.normalize_L2(x)
    index = faiss.index_factory(x.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.train(x)
    index.add(x)
    building = time.perf_counter() - start

    def marked(rows: np.ndarray) -> np.ndarray:
        limits, _, others = index.range_search(x[rows], similarity)
        owners = np.repeat(rows, np.diff(limits).astype(np.int64))
        return np.unique(owners[others < owners])

    while len(marked(truth)) < WANTED_RECALL * len(truth) and index.nprobe < lists:
        index.nprobe += 1
    start = time.perf_counter()
    found = np.concatenate([marked(rows) for rows in np.array_split(np.arange(len(x)), math.ceil(len(x) / 65536))])
    seconds = building + time.perf_counter() - start
    recall = np.isin(truth, found).mean()
    print(f"  FAISS: {seconds:.1f} s ({building:.1f} to build), recall {recall:.4f}, {index.nprobe} of {lists} lists")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("workloads", nargs="*", default=list(SIMILARITY))
    parser.add_argument("--rows", type=int, help="use only the first rows")
    parser.add_argument("--checked", type=int, default=40_000, help="the rows for which the full search is run")
    parser.add_argument("--lists", type=int, nargs="*", default=[256, 512, 1024], help="the sizes of FAISS's index")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in args.workloads:
        rng, similarity = np.random.default_rng(args.seed), SIMILARITY[name]
        x = read_matrix(prepare(WORKLOADS[name], args.seed) / "data")[: args.rows]
        if name == "embeddings":
            plant_copies(x, similarity, rng)
        checked = np.sort(rng.choice(len(x), min(args.checked, len(x)), replace=False))
        truth = full_search(unit(x), checked, similarity)
        print(f"{name}: {len(x)} rows at {similarity}, and {len(truth)} duplicates among {len(checked)}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "rows.parquet"
            pq.write_table(as_table(x, as_vector=True), path, row_group_size=(32 << 20) // x[0].nbytes)
            ours = run_kmeans(args.binary, path, x, similarity, truth)
            if args.lists:
                theirs = min(run_faiss(path, lists, similarity, truth) for lists in args.lists)
                print(f"  times faster: {theirs / ours:.1f}", flush=True)


if __name__ == "__main__":
    main()
