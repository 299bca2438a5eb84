"""Fit the same rows in several layouts of files, from a store that answers as late as S3 does."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from latency import S3_DELAY_SECONDS, distant
from services import bucket, timed

COLUMNS = 90
TINY_FILE_ROWS = 100


def write_layouts(folder: Path, rows: int, tiny_files: int) -> None:
    rng = np.random.default_rng(0)
    table = pa.table({f"x{i}": rng.standard_normal(rows, dtype=np.float32) for i in range(COLUMNS)})
    for name in "eight-groups", "one-group", "tiny-files":
        (folder / name).mkdir()
    pq.write_table(table, folder / "eight-groups/a.parquet", row_group_size=-(-rows // 8), use_dictionary=False)
    pq.write_table(table, folder / "one-group/a.parquet", row_group_size=rows)
    for i in range(tiny_files):
        pq.write_table(table.select(range(8)).slice(i, TINY_FILE_ROWS), folder / f"tiny-files/{i:05}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="+")
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--tiny-files", type=int, default=500)
    parser.add_argument("--delay", type=float, default=S3_DELAY_SECONDS, help="seconds for each request")
    parser.add_argument("--memory", default="4GiB")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_layouts(Path(scratch), args.rows, args.tiny_files)
        with bucket(Path(scratch)) as data, distant(args.delay) as traffic:
            for layout in sorted(Path(scratch).iterdir()):
                size = sum(file.stat().st_size for file in layout.iterdir())
                for binary in args.binaries:
                    traffic.reset()
                    flags = "-k", 8, "--max-iter", 5, "--memory", args.memory
                    run = timed(binary, "fit", f"{data}/{layout.name}", *flags, runs=1)
                    in_sequence = traffic.delayed_seconds / args.delay
                    print(
                        f"{layout.name:13} {binary:20} {run.seconds:6.2f} s, {run.cpu_seconds:5.2f} s of CPU, "
                        f"{traffic.requests.total():4} requests, {in_sequence:3.0f} in sequence, "
                        f"{traffic.downloaded / size:.2f} times the files, {run.peak_mib:.0f} MiB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
