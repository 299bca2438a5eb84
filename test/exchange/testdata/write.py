"""Write rows with a column of each kind of type, with nulls at every level, as Parquet and as Arrow."""

import sys
import uuid
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 900
rng = np.random.default_rng(0)


def column(make: Callable[[int], object], kind: pa.DataType) -> pa.Array:
    return pa.array([None if rng.random() < 0.2 else make(i) for i in range(ROWS)], kind)


def some(value: object, count: int) -> list[object]:
    return [None if rng.random() < 0.2 else value for _ in range(count)]


points = rng.integers(1, 12, (2, ROWS)).astype(float)  # few distinct rows, so that distances tie
points[0, ::50] = np.nan
record = pa.struct([("n", pa.int16()), ("words", pa.list_(pa.string()))])
table = pa.table(
    {
        "x": points[0],
        "y": points[1],
        "cluster": column(lambda i: i, pa.uint16()),
        "flag": column(lambda i: i % 3 == 0, pa.bool_()),
        "text": column(lambda i: f'=é,"{i}"\n' * (i % 3), pa.string()),
        "large": column(lambda i: "x" * (i % 7), pa.large_string()),
        "bytes": column(lambda i: bytes([i % 256]) * (i % 4), pa.binary()),
        "fixed": column(lambda i: b"%03d" % i, pa.binary(3)),
        "uuid": column(lambda i: uuid.UUID(int=i).bytes, pa.binary(16)).cast(pa.uuid()),
        "kind": column(lambda i: "abc"[i % 3], pa.string()).dictionary_encode(),
        "price": column(lambda i: Decimal(i) / 4, pa.decimal128(12, 2)),
        "day": column(lambda i: date(2020, 1, 1) + timedelta(i), pa.date32()),
        "time": column(lambda i: datetime(2020, 1, 1) + timedelta(seconds=i), pa.timestamp("us")),
        "wait": column(lambda i: timedelta(seconds=i), pa.duration("ms")),
        "nothing": pa.nulls(ROWS),
        "vector": pa.array([[i, i + 0.5] for i in range(ROWS)], pa.list_(pa.float32(), 2)),
        "lists": column(lambda i: some(some(i, i % 3), i % 4), pa.list_(pa.list_(pa.int64()))),
        "flags": column(lambda i: some(i % 2 == 0, i % 11), pa.large_list(pa.bool_())),
        "record": column(lambda i: {"n": some(i, 1)[0], "words": some(str(i), i % 3)}, record),
        "map": column(lambda i: [(str(j), some(j, 1)[0]) for j in range(i % 3)], pa.map_(pa.string(), pa.int32())),
    }
)
folder = Path(sys.argv[1]) / "rows"
folder.mkdir()
pq.write_table(table[:500], folder / "a.parquet", row_group_size=170)
with pa.ipc.new_file(folder / "b.arrow", table.schema) as file:
    file.write_table(table[500:], max_chunksize=130)
