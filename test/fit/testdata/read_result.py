"""Print what pyarrow and DuckDB find in a result on S3. Arguments: endpoint, key, secret, result, scratch folder."""

import json
import sys

import duckdb
import numpy as np
from pyarrow import fs, parquet


def main(endpoint: str, key: str, secret: str, result: str, scratch: str) -> None:
    s3 = fs.S3FileSystem(endpoint_override=endpoint, access_key=key, secret_key=secret, region="us-east-1")
    folder = result.removeprefix("s3://")
    rows = parquet.read_table(f"{folder}/assignments", filesystem=s3)
    centroids = parquet.read_table(f"{folder}/centroids.parquet", filesystem=s3).drop_columns("cluster")

    # DuckDB would have to download an extension to reach S3, so it reads a copy.
    fs.copy_files(folder, scratch, source_filesystem=s3)
    parts = f"'{scratch}/assignments/*.parquet'"
    clusters = duckdb.sql(
        f"SELECT count(*), sum(distance ^ 2) FROM {parts} GROUP BY cluster ORDER BY cluster"
    ).fetchall()
    points = duckdb.sql(f"SELECT * EXCLUDE (cluster) FROM '{scratch}/centroids.parquet' ORDER BY cluster").fetchall()
    seen = {
        "pyarrow": {
            "sizes": np.bincount(rows["cluster"]).tolist(),
            "inertia": np.square(rows["distance"]).sum(),
            "centroids": [x for row in centroids.to_pylist() for x in row.values()],
        },
        "duckdb": {
            "sizes": [size for size, _ in clusters],
            "inertia": sum(squares for _, squares in clusters),
            "centroids": [x for point in points for x in point],
        },
    }
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
