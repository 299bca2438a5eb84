"""Run one peer on one workload: read Parquet, cluster, write labels. Prints one JSON line.

usage: peer.py PEER FOLDER K ITERATIONS OUT
ITERATIONS > 0 runs that many from FOLDER/start.parquet; 0 runs the peer on its own defaults.
The clock starts after imports and after Spark's start-up, which favours the peer.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from workloads import read_matrix

# A fit takes rows, k, a start or None, and a number of iterations. It gives centroids, labels and the iterations run.
Fitted = tuple[np.ndarray, np.ndarray, int]
Fit = Callable[[np.ndarray, int, np.ndarray | None, int], Fitted]


@dataclass(frozen=True)
class Timing:
    seconds: float
    iterations: int


def scikit(model: type, **extra: str) -> Fit:
    def fit(x: np.ndarray, k: int, start: np.ndarray | None, iterations: int) -> Fitted:
        fixed = {} if start is None else {"init": start, "n_init": 1, "max_iter": iterations, "tol": 0}
        m = model(k, random_state=0, **fixed, **extra).fit(x)
        return m.cluster_centers_, m.labels_, int(m.n_iter_)

    return fit


def faiss_fit() -> Fit:
    import faiss

    def fit(x: np.ndarray, k: int, start: np.ndarray | None, iterations: int) -> Fitted:
        x = x.astype(np.float32, copy=False)
        fixed = {} if start is None else {"niter": iterations, "max_points_per_centroid": 1 << 30}
        m = faiss.Kmeans(x.shape[1], k, **fixed)
        m.train(x, init_centroids=None if start is None else start.astype(np.float32))
        return m.centroids, m.assign(x)[1], len(m.obj)

    return fit


def scikit_predict(start: np.ndarray) -> Fit:
    """Labels by a model that was fitted before the clock starts."""
    from sklearn.cluster import KMeans

    model = KMeans(len(start), init=start, n_init=1, max_iter=1).fit(start)
    return lambda x, *_: (model.cluster_centers_, model.predict(x), 0)


def in_memory(peer: str) -> Fit:
    if peer == "faiss":
        return faiss_fit()
    if peer == "onedal":
        from sklearnex.cluster import KMeans

        return scikit(KMeans)
    from sklearn.cluster import KMeans

    return scikit(KMeans, algorithm={"sklearn": "lloyd", "elkan": "elkan"}[peer])


def run_in_memory(peer: str, root: Path, k: int, iterations: int, out: Path) -> Timing:
    fit = scikit_predict(read_matrix(root / "start.parquet")) if peer == "predict" else in_memory(peer)
    start = read_matrix(root / "start.parquet") if iterations else None
    t0 = time.perf_counter()
    x = read_matrix(root / "data")
    centroids, labels, ran = fit(x, k, start, iterations)
    pq.write_table(pa.table({"cluster": labels.astype(np.int32)}), out / "labels.parquet")
    seconds = time.perf_counter() - t0
    np.save(out / "centroids.npy", centroids)
    return Timing(seconds, ran)


def run_spark(root: Path, k: int, iterations: int, out: Path) -> Timing:
    """Spark's DataFrame API takes no starting centroids, so it starts from its own random rows."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", JAVA_HOME=f"{sys.prefix}/lib/jvm", PYSPARK_PYTHON=sys.executable)
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql import SparkSession

    settings = {"spark.driver.memory": "14g", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    t0 = time.perf_counter()
    rows = spark.read.parquet(str(root / "data"))
    if rows.columns == ["v"]:
        rows = rows.select(array_to_vector("v").alias("features"))
    else:
        rows = VectorAssembler(inputCols=rows.columns, outputCol="features").transform(rows)
    fixed = {"initMode": "random", "maxIter": iterations, "tol": 0.0} if iterations else {}
    model = KMeans(k=k, seed=0, **fixed).fit(rows)
    model.transform(rows).select("prediction").write.mode("overwrite").parquet(str(out / "labels"))
    seconds = time.perf_counter() - t0
    np.save(out / "centroids.npy", np.array(model.clusterCenters()))
    return Timing(seconds, model.summary.numIter)


if __name__ == "__main__":
    peer, root, k, iterations, out = sys.argv[1:]
    args = Path(root), int(k), int(iterations), Path(out)
    print(json.dumps(asdict(run_spark(*args) if peer == "spark" else run_in_memory(peer, *args))))
