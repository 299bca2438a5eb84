"""Print fits by scikit-learn and NumPy, each with the flags that ask kmeans for the same. Argument: the benchmarks."""

import json
import sys
from pathlib import Path

import numpy as np
from pyarrow import parquet
from sklearn.cluster import KMeans


def report(
    path: Path, flags: str, start: np.ndarray, centroids: np.ndarray, labels: np.ndarray, iterations: int
) -> None:
    fit = {"start": start.ravel().tolist(), "centroids": centroids.ravel().tolist(), "labels": labels.tolist()}
    print(json.dumps({"input": str(path), "flags": flags, "iterations": iterations, **fit}))


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def lloyd(rows: np.ndarray, centroids: np.ndarray, spherical: bool) -> tuple[np.ndarray, np.ndarray, int]:
    for iteration in range(1, 301):
        labels = np.square(rows[:, None] - centroids).sum(axis=2).argmin(axis=1)
        means = np.array([rows[labels == c].mean(axis=0) for c in range(len(centroids))])
        before, centroids = centroids, unit(means) if spherical else means
        if (before == centroids).all():
            return centroids, labels, iteration
    raise RuntimeError("no convergence")


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    for path in sorted(folder.glob("*.parquet")):
        table = parquet.read_table(path)
        rows = np.column_stack([table["x"], table["y"]]).astype(np.float64)
        k = len(np.unique(table["truth"]))
        # The rows are integers, so a start off their grid meets no tie.
        start = rows[random.choice(len(rows), k, replace=False)] + random.random((k, 2))
        fit = KMeans(k, init=start, n_init=1, tol=0, algorithm="lloyd").fit(rows)
        report(path, "", start, fit.cluster_centers_, fit.labels_, fit.n_iter_)
        if path.stem != "s2":
            continue
        scalings = {
            "standard": (rows.mean(axis=0), rows.std(axis=0)),
            "minmax": (rows.min(axis=0), np.ptp(rows, axis=0)),
        }
        for name, (offset, width) in scalings.items():
            centroids, labels, iterations = lloyd((rows - offset) / width, (start - offset) / width, spherical=False)
            report(path, f"--scale {name}", start, centroids * width + offset, labels, iterations)
        report(path, "--metric cosine", start, *lloyd(unit(rows), unit(start), spherical=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
