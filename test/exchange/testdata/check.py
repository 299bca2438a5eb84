"""Compare pairs of results: one in input order, and one that --by-cluster wrote."""

import json
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import csv

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
PARSE = csv.ParseOptions(newlines_in_values=True)


def read_file(path: Path) -> pa.Table:
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    names = csv.open_csv(path, parse_options=PARSE).schema.names
    types = dict.fromkeys(names, pa.string()) | {
        "cluster": pa.int32(),
        "distance": pa.float64(),
        "source_row": pa.int64(),
    }
    return csv.read_csv(path, parse_options=PARSE, convert_options=csv.ConvertOptions(column_types=types))


def same(a: pa.Table, b: pa.Table) -> None:
    assert a.schema == b.schema, (a.schema, b.schema)
    assert repr(a.to_pydict()) == repr(b.to_pydict())  # in which a NaN equals a NaN


def check(plain: Path, arranged: Path) -> None:
    model = json.loads((arranged / "model.json").read_text())
    extension = model["settings"]["format"]
    want = pa.concat_tables(read_file(path) for path in sorted((plain / "assignments").iterdir()))
    folder = arranged / "assignments"

    # Spark finds the cluster in the folder's name, so no file may have that column too.
    values = [*model["clusters"], NULL_FOLDER]
    assert sorted(path.name for path in folder.iterdir()) == sorted(f"cluster={value}" for value in values)
    for value in values:
        (path,) = (folder / f"cluster={value}").iterdir()
        assert path.name == f"part-00000.{extension}"
        rows = want.filter(ds.field("cluster").is_null() if value == NULL_FOLDER else ds.field("cluster") == value)
        same(read_file(path), rows.sort_by("distance").drop_columns("cluster"))  # the sort is stable

    keys = want.select(["cluster", "source_file", "source_row"])
    order = [("source_file", "ascending"), ("source_row", "ascending")]
    form = ds.CsvFileFormat(parse_options=PARSE) if extension == "csv" else extension
    same(ds.dataset(folder, format=form, partitioning="hive").to_table(keys.column_names).sort_by(order), keys)
    query = f"select cluster::int, source_file, source_row from '{folder}/*/*.{extension}' order by 2, 3"
    assert duckdb.sql(query).fetchall() == [tuple(row.values()) for row in keys.to_pylist()]
    if extension == "parquet":
        assert pq.read_table(folder).num_rows == want.num_rows


folders = [Path(name) for name in sys.argv[1:]]
for plain, arranged in zip(folders[::2], folders[1::2], strict=True):
    check(plain, arranged)
