"""Time fit --max-size 1.2x and predict --nearest 4, each over the same command without that flag."""

import argparse
import dataclasses
import subprocess
import tempfile

from services import Argument, timed
from workloads import WORKLOADS, prepare


def compare(title: str, binary: str, plain: list[Argument], flag: list[Argument], runs: int) -> None:
    without, flagged = timed(binary, *plain, runs=runs), timed(binary, *plain, *flag, runs=runs)
    print(
        f"{title:42} {flagged.seconds:7.2f} s over {without.seconds:7.2f} s = {flagged.seconds / without.seconds:.2f}"
        f"  ({flagged.iterations} and {without.iterations} iterations)",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows and k by this")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in "vectors", "embeddings":
        workload = WORKLOADS[name]
        if args.shrink > 1:
            rows, k = workload.rows // args.shrink, workload.k // args.shrink
            workload = dataclasses.replace(workload, name=f"{name}-by-{args.shrink}", rows=rows, k=k)
        root = prepare(workload, args.seed)
        fit: list[Argument] = ["fit", root / "data", "-k", workload.k]
        start: list[Argument] = ["--init", root / "start.parquet", "--tol", 0]
        with tempfile.TemporaryDirectory() as model:
            subprocess.run([args.binary, *map(str, fit + start), "--max-iter", "3", "-o", model, "--quiet"], check=True)
            predict: list[Argument] = ["predict", model, root / "data"]
            compare(f"{name}, predict --nearest 4", args.binary, predict, ["--nearest", 4], args.runs)
        if name == "vectors":
            cap: list[Argument] = ["--max-size", "1.2x"]
            compare(f"{name}, --max-size 1.2x", args.binary, fit, cap, args.runs)
            compare(
                f"{name}, --max-size 1.2x, a given start", args.binary, [*fit, *start, "--max-iter", 20], cap, args.runs
            )


if __name__ == "__main__":
    main()
