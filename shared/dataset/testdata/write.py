"""Write the same rows with pyarrow, pandas, Polars and DuckDB into the folder given as the argument."""

import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
from pyarrow import csv, feather, parquet

ROWS = 500


def main(folder: Path) -> None:
    table = pa.table(
        {
            "id": [f"{i:04}" for i in range(ROWS)],
            "x": [None if i % 7 == 0 else i / 3 for i in range(ROWS)],
            "n": list(range(ROWS)),
        }
    )
    parquet.write_table(table, folder / "pyarrow-1.parquet", version="1.0", row_group_size=99)
    parquet.write_table(table, folder / "pyarrow-2.parquet", data_page_version="2.0", compression="lz4")
    feather.write_feather(table, folder / "pyarrow.feather", chunksize=99)
    csv.write_csv(table, folder / "pyarrow.csv")

    # An index that is not a range is stored as a column, which must not become a feature.
    indexed = table.to_pandas().set_axis([i * i for i in range(ROWS)])
    indexed.to_parquet(folder / "pandas.parquet")
    indexed.to_feather(folder / "pandas.feather")
    indexed.to_csv(folder / "pandas.csv.gz")

    frame = pl.DataFrame(table)
    frame.write_parquet(folder / "polars.parquet")
    frame.write_ipc(folder / "polars.ipc")
    frame.write_ipc_stream(folder / "polars.arrows", compression="zstd")

    duckdb.register("source", table)
    for version in ("V1", "V2"):
        duckdb.sql(f"COPY source TO '{folder}/duckdb-{version}.parquet' (PARQUET_VERSION {version})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
