"""Time what a series adds: finding the latest of many results in a distant store, and keeping ids at large k."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from latency import distant
from services import Argument, bucket, timed


def run(*command: Argument) -> str:
    return subprocess.check_output([*map(str, command), "--quiet"], text=True)


def find_latest(binary: str, results: int, scratch: Path) -> None:
    """Each result has its real model.json and centroids, and one empty file in place of its assignments."""
    run(binary, "generate", "-o", scratch / "small", "--rows", 2000, "--dims", 64)
    run(binary, "fit", scratch / "small", "-k", 256, "-o", scratch / "one")
    model = json.loads((scratch / "one/model.json").read_text())
    for night in range(results):
        day = date(2020, 1, 1) + timedelta(days=night)
        folder = scratch / "series" / day.isoformat()
        (folder / "assignments").mkdir(parents=True)
        (folder / "assignments/part-00000.parquet").touch()
        (folder / "model.json").write_text(json.dumps(model | {"as_of": f"{day}T00:00:00Z"}, indent=2))
    shutil.copy(scratch / "one/centroids.parquet", folder)
    with bucket(scratch / "series") as series, distant() as traffic:
        for _ in range(3):
            traffic.reset()
            start = time.perf_counter()
            path = json.loads(run(binary, "show", series, "--json"))["path"]
            seconds = time.perf_counter() - start
            assert path == f"{series}/{folder.name}", path
            cost = f"{traffic.requests.total()} requests, {traffic.downloaded / 1e6:.1f} MB"
            print(f"the latest of {results} results: {seconds:.2f} s, {cost}", flush=True)


def keep_ids(binary: str, k: int, scratch: Path) -> None:
    """The second night has other rows, and one iteration, so that many clusters have no clear predecessor."""
    for name, rows in ("first", 4 * k), ("second", 5 * k):
        run(binary, "generate", "-o", scratch / name, "--rows", rows, "--dims", 2)
    flags: list[Argument] = ["-k", k, "--init", "random", "--max-iter", 1]
    run(binary, "fit", scratch / "first", *flags, "-o", scratch / "earlier")
    for name, more in ("alone", []), ("with --previous", ["--previous", str(scratch / "earlier")]):
        fit = timed(binary, "fit", scratch / "second", *flags, *more, runs=1)
        phases = ", ".join(f"{phase} {fit.phases[phase]:.2f} s" for phase in ("seed", "label", "report"))
        print(f"k = {k} {name}: {fit.seconds:.2f} s, {fit.peak_mib:.0f} MiB; {phases}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--results", type=int, default=1000, help="0 leaves this part out")
    parser.add_argument("-k", type=int, default=100_000, help="0 leaves this part out")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.results:
            find_latest(args.binary, args.results, Path(scratch))
        if args.k:
            keep_ids(args.binary, args.k, Path(scratch))


if __name__ == "__main__":
    main()
