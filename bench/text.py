"""Time the planning and loading of one large CSV file, plain and gzipped, with each of some builds of kmeans."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from services import timed

COLUMNS = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs="+")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    table = pa.table({f"x{i}": rng.standard_normal(args.rows, dtype=np.float32) for i in range(COLUMNS)})
    with tempfile.TemporaryDirectory() as scratch:
        for name in "table.csv", "table.csv.gz":
            path = Path(scratch) / name
            with pa.output_stream(path, compression="detect") as stream:
                csv.write_csv(table, stream)
            for binary in args.binaries:
                run = timed(binary, "fit", path, "-k", 8, "--max-iter", 5)
                phases = f"plan {run.phases['plan']:.3f} s, load {run.phases['load']:.3f} s"
                print(f"{name:13} {binary:20} {phases}, in all {run.seconds:.3f} s, {run.peak_mib:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
