"""Checks results against scikit-learn, SciPy and NumPy. Usage: reference.py FUNCTION PATH..., which prints JSON."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.preprocessing import normalize, scale


def read(folder: str) -> tuple[dict[str, Any], np.ndarray, pd.DataFrame]:
    """A result's model, centroids and assignments."""
    centroids = pd.read_parquet(Path(folder, "centroids.parquet")).drop(columns="cluster").to_numpy()
    return json.loads(Path(folder, "model.json").read_text()), centroids, pd.read_parquet(Path(folder, "assignments"))


def scores(data: str, *folders: str) -> Iterator[dict[str, float]]:
    """The scores of each result's labels."""
    for folder in folders:
        model, centroids, assignments = read(folder)
        rows, labels = pd.read_parquet(data).to_numpy(), assignments["cluster"]
        if model["settings"]["scale"] == "standard":
            rows, centroids = scale(rows), (centroids - rows.mean(axis=0)) / rows.std(axis=0)
        metric = "sqeuclidean"
        if model["settings"]["metric"] == "cosine":
            rows, metric = normalize(rows), "cosine"
        yield {
            "inertia": cdist(rows, centroids, metric).min(axis=1).sum(),
            "silhouette": metrics.silhouette_score(cdist(rows, rows), labels, metric="precomputed"),
            "davies_bouldin": metrics.davies_bouldin_score(rows, labels),
            "calinski_harabasz": metrics.calinski_harabasz_score(rows, labels),
        }


def memberships(rows: np.ndarray, centroids: np.ndarray, fuzziness: float) -> np.ndarray:
    """Bezdek's memberships. A row on a centroid belongs to it alone."""
    distances = cdist(rows, centroids)
    on_centroid = (distances == 0).any(axis=1)
    shares = (distances == 0).astype(float)
    shares[~on_centroid] = distances[~on_centroid] ** (-2 / (fuzziness - 1))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def fuzzy(data: str, start: str, *folders: str) -> Iterator[dict[str, float]]:
    """The largest errors of each fit, and of the prediction for its own centroids that follows it."""
    rows = pd.read_parquet(data).to_numpy()
    for fitted, predicted in zip(folders[::2], folders[1::2], strict=True):
        model, got, assignments = read(fitted)
        centroids, fuzziness = pd.read_parquet(start).to_numpy(), model["settings"]["fuzziness"]
        for _ in range(model["settings"]["max_iter"]):
            weights = memberships(rows, centroids, fuzziness) ** fuzziness
            centroids = weights.T @ rows / weights.sum(axis=0)[:, None]
        shares = np.array(assignments["memberships"].tolist())
        yield {
            "centroids": abs(got - centroids).max(),
            "memberships": abs(shares - memberships(rows, centroids, fuzziness)).max(),
            "on_centroids": abs(np.array(read(predicted)[2]["memberships"].tolist()) - np.eye(len(got))).max(),
        }


def is_greedy(tree: np.ndarray, centroids: np.ndarray, sizes: list[int]) -> bool:
    """Whether each merge is a cheapest one at its turn, and has the height and rows that it states."""
    live = dict(enumerate(zip(centroids, sizes, strict=True)))
    for node, (left, right, height, rows) in enumerate(tree, len(sizes)):
        means, n = (np.array(column) for column in zip(*live.values(), strict=True))
        heights = np.sqrt(2 * np.outer(n, n) / np.add.outer(n, n)) * cdist(means, means)
        np.fill_diagonal(heights, np.inf)
        own = heights[list(live).index(left), list(live).index(right)]
        (a, na), (b, nb) = live.pop(int(left)), live.pop(int(right))
        live[node] = (na * a + nb * b) / (na + nb), na + nb
        if rows != na + nb or not np.allclose([own, heights.min()], height, rtol=1e-9, atol=0):
            return False
    return True


def ward(*folders: str) -> Iterator[dict[str, bool]]:
    """How each tree compares with SciPy's over the centroids, each repeated as often as its cluster has rows."""
    for folder in folders:
        model, centroids, assignments = read(folder)
        got = pd.DataFrame(model["tree"]["merges"])[["left", "right", "height", "rows"]].to_numpy()
        whole = linkage(np.repeat(centroids, model["sizes"], axis=0), "ward")
        want, count = whole[-len(got) :], model["settings"]["groups"]
        groups = assignments.sort_values("cluster")["group"]
        yield {
            "greedy": is_greedy(got, centroids, model["sizes"]),
            "heights": np.allclose(got[:, 2:], want[:, 2:], rtol=1e-9, atol=0),
            "merges": np.array_equal(got[:, :2], want[:, :2]),
            "groups": bool(metrics.rand_score(groups, fcluster(whole, count, "maxclust")) == 1),
        }


def capped(*paths: str) -> Iterator[float]:
    """For each pair of an input and its result, the inertia over that of the best assignment under the same cap."""
    for data, folder in zip(paths[::2], paths[1::2], strict=True):
        model, centroids, assignments = read(folder)
        costs = cdist(pd.read_parquet(data).to_numpy(), centroids, "sqeuclidean")
        places = np.repeat(costs, int(model["max_size"]), axis=1)
        yield costs[np.arange(len(costs)), assignments["cluster"]].sum() / places[linear_sum_assignment(places)].sum()


def nearest(data: str, *folders: str) -> Iterator[bool]:
    """Whether the lists of each fit, and of the prediction in CSV that follows it, are those of brute force."""
    rows = pd.read_parquet(data).dropna()
    for fitted, predicted in zip(folders[::2], folders[1::2], strict=True):
        model, centroids, assignments = read(fitted)
        distances = cdist(rows, centroids, model["settings"]["metric"])
        order = np.argsort(distances, kind="stable")[:, : model["settings"]["nearest"]]
        clusters, least = np.array(model["clusters"])[order], np.take_along_axis(distances, order, axis=1)
        lists = assignments[["nearest_clusters", "nearest_distances"]].dropna(how="all")
        cells = pd.read_csv(Path(predicted, "assignments", "part-00000.csv")).filter(like="nearest_").dropna(how="all")
        for found in pd.DataFrame(map(np.concatenate, lists.to_numpy()), lists.index), cells:
            yield found.index.equals(rows.index) and np.allclose(found, np.hstack([clusters, least]), rtol=0, atol=1e-9)


if __name__ == "__main__":
    print(json.dumps(list(globals()[sys.argv[1]](*sys.argv[2:]))))
