"""Checks that pyarrow, pandas, Polars and DuckDB find in FOLDER/parquet what FOLDER/csv holds."""

import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from polars.testing import assert_frame_equal


def main(folder: str) -> None:
    parts = f"{folder}/parquet/assignments"
    schema = pl.Schema(
        {
            "cluster": pl.Int32(),
            "distance": pl.Float64(),
            "source_file": pl.String(),
            "source_row": pl.Int64(),
            "input_Distance": pl.Float64(),
            "outlier_score": pl.Float64(),
            "outlier": pl.Boolean(),
            "group": pl.Int32(),
            "membership_0": pl.Float64(),
            "membership_1": pl.Float64(),
        }
    )
    shares = pl.when(pl.col("cluster").is_not_null()).then(pl.concat_list("^membership_.*$"))
    want = pl.read_csv(f"{folder}/csv/assignments/*.csv", schema=schema)
    want = want.with_columns(memberships=shares).drop("membership_0", "membership_1")

    table = pq.read_table(parts)
    assert table.schema.field("source_file").type == pa.string()
    assert_frame_equal(pl.DataFrame(table), want, check_exact=True)
    assert_frame_equal(pl.read_parquet(parts), want, check_exact=True)
    assert_frame_equal(duckdb.read_parquet(f"{parts}/*.parquet").pl(), want, check_exact=True)
    frame = pl.from_pandas(pd.read_parquet(parts))
    assert_frame_equal(frame, want, check_exact=True, check_dtypes=False)


if __name__ == "__main__":
    main(sys.argv[1])
