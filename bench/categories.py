"""Times --categorical and --log against the same steps in pandas and scikit-learn, from the same start.

    bench/python bench/categories.py --kmeans bin/kmeans --rows 5000000

Each side reads a Parquet table of customers, encodes and scales it, runs the same iterations, and writes the labels.
The pipeline's time leaves out starting Python and importing its libraries.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

NUMBERS = ["spend", "orders", "balance", "age", "tenure"]
LOGS = NUMBERS[:3]
# The number of values in each categorical column.
CATEGORIES = {"plan": 4, "channel": 6, "region": 20}


def make_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    segment = random.integers(8, size=rows)
    table = pd.DataFrame({name: random.lognormal(random.uniform(1, 7, 8)[segment], 0.8) for name in LOGS})
    for name in NUMBERS[len(LOGS) :]:
        table[name] = random.normal(random.uniform(20, 60, 8)[segment], 8)
    for name, count in CATEGORIES.items():
        values = np.array([f"{name} {n:02}" for n in range(count)], dtype=object)
        table[name] = values[(segment + random.poisson(count / 8, rows)) % count]
    return table


def encode(table: pd.DataFrame) -> pd.DataFrame:
    """Takes the logs and makes the indicators. No column has over 100 values, so none needs to be cut short."""
    features = table[NUMBERS].copy()
    features[LOGS] = np.sign(features[LOGS]) * np.log1p(features[LOGS].abs())
    return pd.concat([features, pd.get_dummies(table[list(CATEGORIES)], prefix_sep="=", dtype=float)], axis=1)


def write_start(table: pd.DataFrame, k: int, path: Path) -> None:
    """Writes the first k rows as centroids in input units."""
    start = table[NUMBERS].head(k).copy()
    for name in CATEGORIES:
        for value in [*table[name].unique(), "(other)"]:
            start[f"{name}={value}"] = (table[name].head(k) == value).astype(float)
    start.to_parquet(path)


def run_pipeline(folder: Path, k: int, iterations: int) -> float:
    features = encode(pd.read_parquet(folder / "table.parquet"))
    features[NUMBERS] = StandardScaler().fit_transform(features[NUMBERS])
    points = features.to_numpy()
    model = KMeans(k, init=points[:k], n_init=1, max_iter=iterations, tol=0).fit(points)
    pd.DataFrame({"cluster": model.labels_}).to_parquet(folder / "labels.parquet")
    return float(model.inertia_)


def run_kmeans(program: str, folder: Path, k: int, iterations: int) -> float:
    command = [program, "fit", str(folder / "table.parquet"), "-k", str(k), "--init", str(folder / "start.parquet")]
    command += ["--log", ",".join(LOGS), "--categorical", ",".join(CATEGORIES), "--scale", "standard"]
    command += ["--max-iter", str(iterations), "--tol", "0", "--json", "--quiet", "-o", tempfile.mkdtemp(dir=folder)]
    return float(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["inertia"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kmeans", default="bin/kmeans", help="the program to time")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("-k", type=int, default=8)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3, help="the median of so many runs is taken")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = make_table(args.rows)
        table.to_parquet(folder / "table.parquet")
        write_start(table, args.k, folder / "start.parquet")
        del table
        ours, theirs = [], []
        for _ in range(args.repeats):
            began = time.perf_counter()
            inertia = run_kmeans(args.kmeans, folder, args.k, args.iterations)
            middle = time.perf_counter()
            expected = run_pipeline(folder, args.k, args.iterations)
            ours.append(middle - began)
            theirs.append(time.perf_counter() - middle)
    our_time, their_time = statistics.median(ours), statistics.median(theirs)
    print(f"kmeans {our_time:.2f} s, pandas and scikit-learn {their_time:.2f} s, ratio {our_time / their_time:.2f}")
    print(f"the inertias differ by {abs(inertia / expected - 1):.1e} of their size")


if __name__ == "__main__":
    main()
