"""Measure the time and the peak memory of `predict --by-cluster --keep '*'`, beside those of the usual order.

The rows have a short vector and a long text. With k = 1 they all fall into one cluster.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from services import timed
from workloads import as_table

DIMS, TEXT_BYTES, FILE_ROWS = 32, 896, 1 << 15
ROW_BYTES = 4 * DIMS + TEXT_BYTES


def write_rows(folder: Path, mebibytes: int) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir()
    for number in range(max((mebibytes << 20) // (ROW_BYTES * FILE_ROWS), 1)):
        letters = rng.integers(ord("a"), ord("z"), FILE_ROWS * TEXT_BYTES, dtype=np.uint8)
        offsets = np.arange(0, len(letters) + 1, TEXT_BYTES, dtype=np.int32)
        text = pa.StringArray.from_buffers(FILE_ROWS, pa.py_buffer(offsets), pa.py_buffer(letters))
        table = as_table(rng.standard_normal((FILE_ROWS, DIMS), dtype=np.float32), as_vector=True)
        pq.write_table(table.append_column("text", text), folder / f"part-{number:05}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--mib", type=int, default=4096, help="the size of the input")
    parser.add_argument("--memory", default="512MiB")
    parser.add_argument("-k", type=int, nargs="+", default=[1, 100, 10_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch) / "rows"
        write_rows(rows, args.mib)
        for k in args.k:
            model, start = Path(scratch) / f"model-{k}", ["-k", str(k), "--init", "random", "--max-iter", "1"]
            subprocess.run([args.binary, "fit", rows / "part-00000.parquet", *start, "-o", model, "-q"], check=True)
            for order in [], ["--by-cluster"]:
                run = timed(args.binary, "predict", model, rows, "--keep", "*", "--memory", args.memory, *order, runs=1)
                phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in run.phases.items())
                print(
                    f"k {k:<6} {''.join(order):13} {run.seconds:.1f} s, {run.peak_mib:.0f} MiB ({phases})", flush=True
                )


if __name__ == "__main__":
    main()
