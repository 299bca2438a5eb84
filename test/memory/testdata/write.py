"""Write one of the inputs that strain --memory: write.py FOLDER KIND [SEED]."""

import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

folder, kind = Path(sys.argv[1]), sys.argv[2]
rng = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 0)
path = folder / "data.parquet"


def features(rows: int, dims: int, dtype: type = np.float64) -> dict[str, np.ndarray]:
    return {f"f{j}": rng.standard_normal(rows).astype(dtype) for j in range(dims)}


def vectors(rows: int, dims: int) -> dict[str, pa.Array]:
    values = rng.standard_normal(rows * dims, dtype=np.float32)
    return {"v": pa.FixedSizeListArray.from_arrays(values, dims).cast(pa.list_(pa.float32()))}


def shared_text(rows: int, size: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(rng.integers(0, 5, rows, np.int32), [letter * size for letter in "abcde"])


def clustered_text(rows: int, count: int, size: int) -> list[str]:
    """Short values, and in their middle long ones that compress to about half."""
    text = ["short"] * rows
    text[rows // 4 : rows // 4 + count] = [rng.bytes(size // 4).hex() + "x" * (size // 2) for _ in range(count)]
    return text


def write_arrow(table: pa.Table, to: str | Path, codec: str | None = None) -> None:
    with pa.ipc.new_file(to, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(table, 1 << 16)


def write_mix() -> None:
    """Choose a shape, kept columns, a writer and a layout. The features have up to 128 MB."""
    dims = int(rng.choice([2, 8, 40, 200, 800]))
    rows = min(int(rng.integers(2_000_000, 16_000_000)) // dims, 1_000_000)
    writer = rng.choice(["pyarrow", "pyarrow", "duckdb", "polars", "arrow", "csv"])
    as_vector = writer != "csv" and dims >= 40 and rng.random() < 0.6
    rows //= 8 if writer == "csv" else 1
    columns = vectors(rows, dims) if as_vector else features(rows, dims, rng.choice([np.float32, np.float64]))
    text = rng.choice(["short", "shared", "clustered"])
    if text == "shared":
        columns["text"] = shared_text(rows, min(300_000_000 // rows, 50_000))
    else:
        columns["text"] = clustered_text(rows, min(1000, rows // 4) * (text == "clustered"), 100_000)
    columns["kind"] = pa.array([f"kind {n}" for n in rng.zipf(1.5, rows).tolist()])
    table, files = pa.table(columns), int(rng.choice([1, 1, 3, 40]))
    group_rows, codec = int(rng.choice([5_000, 1 << 20])), str(rng.choice(["snappy", "zstd", "uncompressed"]))
    step = -(-rows // files)
    for i in range(files):
        part, name = table.slice(i * step, step), str(folder / f"part-{i:02}")
        if writer == "duckdb":
            duckdb.from_arrow(part).write_parquet(name + ".parquet", compression=codec)
        elif writer == "polars":
            pl.DataFrame(part).write_parquet(name + ".parquet")
        elif writer == "arrow":
            write_arrow(part, name + ".arrow", {"snappy": "lz4", "zstd": "zstd"}.get(codec))
        elif writer == "csv":
            csv.write_csv(part, name + ".csv")
        else:
            pq.write_table(part, name + ".parquet", group_rows, compression=codec.replace("uncompressed", "none"))
    shape = "one vector column" if as_vector else "columns"
    print(f"{rows} x {dims} in {shape}, {text} text, {files} files by {writer}, {codec}, groups {group_rows}")


match kind:
    case "shared-text":
        pq.write_table(pa.table(features(20_000, 2) | {"text": shared_text(20_000, 50_000)}), path)
    case "shared-text-arrow":
        write_arrow(pa.table(features(20_000, 2) | {"text": shared_text(20_000, 50_000)}), folder / "a.arrow", "lz4")
    case "clustered-text":
        pq.write_table(pa.table(features(200_000, 2) | {"text": clustered_text(200_000, 3000, 100_000)}), path)
    case "clustered-text-arrow":
        table = pa.table(features(200_000, 2) | {"text": clustered_text(200_000, 3000, 100_000)})
        write_arrow(table, folder / "a.arrow")
    case "many-columns":
        pq.write_table(pa.table(features(20_000, 2) | {f"k{j}": rng.random(20_000) for j in range(2000)}), path)
    case "narrow":
        pq.write_table(pa.table(features(12_000, 4)), path)
    case "wild-column":
        columns = features(8_000, 256)
        columns["f0"] *= 10.0 ** rng.uniform(-300, 100, 8_000)
        pq.write_table(pa.table(columns), path)
    case "many-files":
        pq.write_table(pa.table(features(10, 4)), path)
        contents = path.read_bytes()
        path.unlink()
        for i in range(50_000):
            (folder / f"part-{i:05}.parquet").write_bytes(contents)
    case "mix":
        write_mix()
