"""Write Arrow files with pyarrow and Polars into the folder given as the argument."""

import sys
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow import feather

ROWS = 300


def main(folder: Path) -> None:
    numbers = pa.array([None if i % 7 == 0 else i for i in range(ROWS)])
    words = pa.array([f"a word too long to be inline {i % 11}" for i in range(ROWS)])
    vectors = pa.array([[i, 0.5] for i in range(ROWS)], pa.list_(pa.float32(), 2))
    table = pa.table({"n": numbers, "w": words, "d": words.dictionary_encode(), "v": vectors})
    frame = pl.DataFrame(table)
    for codec in ("uncompressed", "lz4", "zstd"):
        feather.write_feather(table, folder / f"pyarrow-{codec}", compression=codec, chunksize=64)
        frame.write_ipc(folder / f"polars-{codec}", compression=codec)
        frame.write_ipc_stream(folder / f"polars-stream-{codec}", compression=codec)

    kinds = pa.array([i % 2 for i in range(ROWS)], pa.int8())
    unusual = pa.table(
        {
            "sparse": pa.UnionArray.from_sparse(kinds, [numbers, words]),
            "dense": pa.UnionArray.from_dense(kinds, pa.array(range(ROWS), pa.int32()), [numbers, words]),
            "runs": pa.RunEndEncodedArray.from_arrays([100, ROWS], [1.5, 2.5]),
        }
    )
    feather.write_feather(unusual, folder / "unusual")

    # The second dictionary extends the first, and the third replaces both.
    batches = [pa.record_batch({"d": pa.array(list(text)).dictionary_encode()}) for text in ("aba", "abcc", "zyz")]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_stream(folder / "deltas", batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write(batch)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
