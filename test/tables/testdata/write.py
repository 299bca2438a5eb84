"""Writes the tables in this folder, and beside each the rows that its own library reads from every snapshot.

The two libraries need different Pythons, so each has an environment of its own:

    micromamba create -n delta -c conda-forge python=3.12 deltalake pyarrow
    micromamba create -n iceberg -c conda-forge python=3.13 pyiceberg sqlalchemy pyarrow
    micromamba run -n delta python write.py delta
    micromamba run -n iceberg python write.py iceberg
"""

import datetime
import decimal
import json
import shutil
import sys
from pathlib import Path

import pyarrow as pa

HERE = Path(__file__).parent
# The Iceberg tables believe that they are in the bucket s3://warehouse, which is this folder.
WAREHOUSE = HERE / "warehouse"


def visits(first: int, day: int, regions: list[str | None]) -> pa.Table:
    """Twelve rows of one day, in two groups that lie far apart."""
    ids = range(first, first + 12)
    return pa.table({
        "id": pa.array(ids, pa.int32()),
        "x": [i % 2 * 100 + i / 4 + 0.125 for i in ids],
        "y": [i % 5 + 0.5 for i in ids],
        "day": [datetime.date(2027, 1, day)] * len(ids),
        "region": pa.array([regions[i % len(regions)] for i in ids], pa.string()),
    })


def typed_partitions() -> pa.Table:
    """Three rows whose columns, but for the first two, are to be partitions."""
    noon = datetime.datetime(2027, 1, 1, 12, 0, 0, 500)
    return pa.table({
        "id": pa.array([1, 2, 3], pa.int32()),
        "x": [1.5, 2.5, 3.5],
        "hour": pa.array([9, 10, None], pa.int64()),
        "flag": [True, False, None],
        "price": pa.array([decimal.Decimal("9.25"), decimal.Decimal("10.75"), None], pa.decimal128(6, 2)),
        "at": pa.array([noon, noon + datetime.timedelta(hours=1), None], pa.timestamp("us", "UTC")),
        "local": pa.array([noon, noon + datetime.timedelta(hours=1), None], pa.timestamp("us")),
    })


def as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f")
    return str(value)


def save_expected(folder: Path, snapshots: list[tuple[str, pa.Table]]) -> None:
    """Saves a line for each snapshot. The last is the table as it is now, and has no id."""
    with folder.with_suffix(".jsonl").open("w") as out:
        for snapshot, table in snapshots:
            rows = [[as_text(value) for value in row.values()] for row in table.sort_by("id").to_pylist()]
            line = {"snapshot": snapshot, "columns": table.column_names, "rows": rows}
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=out)


def write_delta() -> None:
    from deltalake import DeltaTable, write_deltalake

    def finish(folder: Path) -> None:
        versions = range(DeltaTable(folder).version() + 1)
        history = [(str(version), DeltaTable(folder, version=version).to_pyarrow_table()) for version in versions]
        save_expected(folder, [*history, ("", DeltaTable(folder).to_pyarrow_table())])

    shutil.rmtree(WAREHOUSE / "delta", ignore_errors=True)
    folder = WAREHOUSE / "delta" / "visits"
    write_deltalake(folder, visits(0, 1, ["north", "a b/c%"]), partition_by=["day", "region"])
    write_deltalake(folder, visits(12, 2, ["north", None]), mode="append")
    DeltaTable(folder).delete("id = 2 or id = 4 or id = 13")
    DeltaTable(folder).create_checkpoint()
    wider = visits(24, 10, ["north"]).append_column("z", pa.array([0.25] * 12))
    write_deltalake(folder, wider, mode="append", schema_mode="merge")
    DeltaTable(folder).update({"y": "y + 10"}, predicate="id = 6")
    finish(folder)

    folder = WAREHOUSE / "delta" / "typed"
    write_deltalake(folder, typed_partitions(), partition_by=["hour", "flag", "price"])
    finish(folder)


def write_iceberg() -> None:
    from fsspec.implementations.dirfs import DirFileSystem
    from fsspec.implementations.local import LocalFileSystem
    from pyarrow.fs import FSSpecHandler, PyFileSystem
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.table import Table
    from pyiceberg.types import DoubleType, LongType

    def finish(table: Table) -> None:
        history = [(str(s.snapshot_id), table.scan(snapshot_id=s.snapshot_id).to_arrow()) for s in table.snapshots()]
        save_expected(WAREHOUSE.joinpath(*table.name()), [*history, ("", table.scan().to_arrow())])

    shutil.rmtree(WAREHOUSE / "iceberg", ignore_errors=True)
    files = PyFileSystem(FSSpecHandler(DirFileSystem(str(HERE), LocalFileSystem(auto_mkdir=True))))
    PyArrowFileIO._initialize_fs = lambda *_: files
    catalog = SqlCatalog("catalog", uri="sqlite://", warehouse="s3://warehouse")
    catalog.create_namespace("iceberg")
    short_paths = {"write.object-storage.enabled": "true", "write.object-storage.partitioned-paths": "false"}

    table = catalog.create_table("iceberg.visits", visits(0, 1, [None]).schema)
    table.update_spec().add_identity("day").commit()
    table.append(visits(0, 1, ["north", "a b/c%"]))
    table.update_spec().add_identity("region").commit()
    table.append(visits(12, 2, ["north", None]))
    table.delete("id in (2, 4, 13)")
    # The new y has the old one's name, and none of its values.
    table.update_schema().delete_column("y").update_column("id", LongType()).commit()
    table.update_schema().add_column("y", DoubleType()).commit()
    table.append(visits(24, 10, ["north"]).select(table.schema().column_names).cast(table.schema().as_arrow()))
    table.update_schema().rename_column("x", "width").commit()
    finish(table)

    rows = typed_partitions()
    table = catalog.create_table("iceberg.typed", rows.schema, properties={"format-version": "1", **short_paths})
    with table.update_spec() as spec:
        for name in rows.column_names[2:]:
            spec.add_identity(name)
    table.append(rows)
    finish(table)


{"delta": write_delta, "iceberg": write_iceberg}[sys.argv[1]]()
