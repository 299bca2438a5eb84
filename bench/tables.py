"""Time a Delta table, with and without deleted rows, beside its live rows in plain Parquet."""

import argparse
import json
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from services import timed

COLUMNS, FILES = 16, 8
# A Roaring bitmap keeps each range of this many rows in one container: a list up to MOST_LISTED rows, or else bits.
CONTAINER_ROWS, MOST_LISTED = 65536, 4096


def deletion_vector(deleted: np.ndarray) -> bytes:
    """Encode a mask of rows as Delta's PROTOCOL.md and Roaring's format specification describe."""
    headers, containers = b"", []
    for key, first in enumerate(range(0, len(deleted), CONTAINER_ROWS)):
        mask = deleted[first : first + CONTAINER_ROWS]
        rows = np.flatnonzero(mask).astype("<u2")
        if len(rows) > 0:
            bits = np.packbits(mask, bitorder="little").tobytes().ljust(CONTAINER_ROWS // 8, b"\0")
            headers += struct.pack("<HH", key, len(rows) - 1)
            containers.append(rows.tobytes() if len(rows) <= MOST_LISTED else bits)
    offsets = np.cumsum([8 + 8 * len(containers), *map(len, containers)])[:-1].astype("<u4")
    delta_magic, bitmaps, high_bits, roaring_cookie = 1681511377, 1, 0, 12346
    start = struct.pack("<IQIII", delta_magic, bitmaps, high_bits, roaring_cookie, len(containers))
    return start + headers + offsets.tobytes() + b"".join(containers)


def write_table(table: Path, export: Path, rows: int, share: float, rng: np.random.Generator) -> None:
    """Write a table from which a random share of the rows is deleted, and its live rows as plain files."""
    names = [f"x{i}" for i in range(COLUMNS)]
    fields = [{"name": "id", "type": "long"}, *({"name": name, "type": "float"} for name in names)]
    schema = json.dumps({"type": "struct", "fields": fields})
    log = [
        json.dumps({"protocol": {"minReaderVersion": 3, "readerFeatures": ["deletionVectors"]}}),
        json.dumps({"metaData": {"format": {"provider": "parquet"}, "schemaString": schema}}),
    ]
    (table / "_delta_log").mkdir(parents=True)
    export.mkdir()
    centres = 4 * rng.standard_normal((64, COLUMNS), dtype=np.float32)
    for part, ids in enumerate(np.array_split(np.arange(rows), FILES)):
        values = rng.choice(centres, len(ids)) + rng.standard_normal((len(ids), COLUMNS), dtype=np.float32)
        stored = pa.table([ids, *values.T], names=["id", *names])
        deleted, name = rng.random(len(ids)) < share, f"{part}.parquet"
        pq.write_table(stored, table / name)
        pq.write_table(stored.filter(~deleted), export / name)
        descriptor = None
        if deleted.any():
            vector, path = deletion_vector(deleted), table / f"{part}.bin"
            path.write_bytes(struct.pack(">BI", 1, len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)))
            count = int(deleted.sum())
            descriptor = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1, "cardinality": count}
        log.append(json.dumps({"add": {"path": name, "deletionVector": descriptor}}))
    (table / "_delta_log" / f"{0:020}.json").write_text("\n".join(log))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--deleted", type=float, nargs="+", default=[0, 0.01, 0.1], help="shares of the rows")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for share in args.deleted:
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch) / "table", Path(scratch) / "export"
            write_table(*folders, args.rows, share, np.random.default_rng(args.seed))
            flags = "-k", 8, "--max-iter", 20
            table, export = (timed(args.binary, "fit", folder, *flags, runs=args.runs) for folder in folders)
        if table.inertia != export.inertia:
            raise SystemExit("the table and its live rows gave different results")
        print(
            f"{share:4.0%} deleted: table {table.seconds:.3f} s, plain {export.seconds:.3f} s, "
            f"ratio {table.seconds / export.seconds:.2f}, in CPU time {table.cpu_seconds / export.cpu_seconds:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
