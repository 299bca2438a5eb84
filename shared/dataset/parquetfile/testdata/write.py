"""Write the Parquet files that the tests compare, into the folder given as the argument."""

import sys
from decimal import Decimal
from pathlib import Path
from typing import Any, cast

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 3000
DIMS = 5


def numbers(out: Path) -> pa.Table:
    """Make a table of every numeric type, and save each column's values beside it as raw float64."""
    rng = np.random.default_rng(1)
    columns: dict[str, pa.Array] = {}
    for name in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
        limits = np.iinfo(name)
        values = rng.integers(limits.min, limits.max, ROWS, dtype=np.dtype(name), endpoint=True)
        columns[name] = pa.array(values)
    for name in ["float32", "float64"]:
        columns[name] = pa.array(rng.standard_normal(ROWS).astype(name), mask=rng.random(ROWS) < 0.05)
    columns["few"] = pa.array(rng.integers(0, 7, ROWS) * 0.5, mask=rng.random(ROWS) < 0.5)
    for digits in [7, 16, 28]:
        cells = [Decimal(int(v) * 10 ** (digits - 7) + 1).scaleb(-3) for v in rng.integers(-999_999, 999_999, ROWS)]
        columns[f"decimal{digits}"] = pa.array(cells, pa.decimal128(digits, 3))
    for name, column in columns.items():
        np.array([np.nan if v is None else float(v) for v in column.to_pylist()]).tofile(out / f"{name}.f64")

    x = rng.standard_normal((ROWS, DIMS)).astype("float32")
    columns["even"] = pa.array(list(x), pa.large_list(pa.float32()))
    x.astype("float64").tofile(out / "even.f64")
    x[rng.random(x.shape) < 0.02] = np.nan
    absent = rng.random(ROWS) < 0.05
    absent[:3] = True
    x[absent] = np.nan
    rows = [None if gone else [None if np.isnan(v) else v for v in row] for row, gone in zip(x, absent, strict=True)]
    columns["holes"] = pa.array(rows, pa.list_(pa.float32()))
    x.astype("float64").tofile(out / "holes.f64")
    columns["text"] = pa.array([f"row {i}" for i in range(ROWS)])
    return pa.table(columns)


def writers(table: pa.Table, out: Path) -> None:
    for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        for version in ["1.0", "2.0"]:
            pq.write_table(
                table,
                out / f"same-pyarrow-{codec}-{version}.parquet",
                compression=codec,
                data_page_version=version,
                row_group_size=1100,
                data_page_size=500,
                write_batch_size=64,
                dictionary_pagesize_limit=1000,
                write_page_checksum=True,
                write_page_index=codec == "zstd",
                store_decimal_as_integer=codec == "gzip",
            )
        name = cast(Any, "uncompressed" if codec == "none" else codec)
        pl.DataFrame(table).write_parquet(out / f"same-polars-{codec}.parquet", compression=name, data_page_size=2000)
        for version in ["V1", "V2"]:
            path = out / f"same-duckdb-{codec}-{version}.parquet"
            duckdb.from_arrow(table).query("t", f"COPY t TO '{path}' (COMPRESSION {name}, PARQUET_VERSION {version})")
    pq.write_table(table, out / "same-pyarrow-format-1.parquet", version="1.0")
    encodings = {"int32": "DELTA_BINARY_PACKED", "uint64": "DELTA_BINARY_PACKED", "decimal28": "DELTA_BYTE_ARRAY"}
    encodings |= dict.fromkeys(["float32", "int64", "decimal16", "holes.list.element"], "BYTE_STREAM_SPLIT")
    pq.write_table(table, out / "same-pyarrow-encodings.parquet", use_dictionary=False, column_encoding=encodings)
    table.to_pandas(types_mapper=pd.ArrowDtype).to_parquet(out / "same-pandas.parquet")


def odd(out: Path) -> None:
    spark = pa.struct(
        [
            pa.field("type", pa.int8(), nullable=False),
            ("size", pa.int32()),
            ("indices", pa.list_(pa.field("element", pa.int32(), nullable=False))),
            ("values", pa.list_(pa.field("element", pa.float64(), nullable=False))),
        ]
    )
    dense = {"type": 1, "values": [1, 2, 3]}
    sparse = {"type": 0, "size": 3, "indices": [0, 2], "values": [4, 5]}
    zeros = {"type": 0, "size": 3, "indices": [], "values": []}
    columns = {
        "spark": pa.array([None, sparse, dense, zeros], spark),
        "outside": pa.array([dense, dense, sparse | {"indices": [0, 3]}, dense], spark),
        "half": pa.array(np.array([1.5, -2, 6e-8, 65504], "float16")),
        "fixed": pa.array([[1, 2], [3, None], [5, 6], [7, 255]], pa.list_(pa.uint8(), 2)),
        "single": pa.array([[1], None, [None], [4]], pa.list_(pa.int64())),
        "ragged": pa.array([[1, 2], [3, 4], [5], [6, 7, 8]]),
        "hollow": pa.array([[1], [], [3], [4]]),
        "flag": pa.array([True, False, None, True]),
        "day": pa.array([0, 1, 2, 20000], pa.date32()),
        "moment": pa.array([0, 1, 2, 2**60], pa.timestamp("ns", "Europe/Paris")),
        "wait": pa.array([1, 2, 3, 4], pa.duration("ms")),
        "map": pa.array([[("a", 1)], [], None, [("b", 2)]], pa.map_(pa.string(), pa.int8())),
        "category": pa.array(["x", "y", "x", None]).dictionary_encode(),
        "nothing": pa.nulls(4),
        "blank": pa.nulls(4, pa.float64()),
    }
    pq.write_table(pa.table(columns), out / "odd.parquet")
    pd.DataFrame({"x": [1.0, 2.0]}, index=pd.Index([7, 3], name="key")).to_parquet(out / "indexed.parquet")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    writers(numbers(folder), folder)
    odd(folder)
