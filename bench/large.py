"""Time kmeans with thousands of clusters, and count what passes through the coordinator and NATS.

Each section prints a table. A run can take minutes, so each is made once unless --runs says otherwise.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from compare import warm_memory
from latency import distant
from services import Argument, Timed, bucket, timed, workers
from workloads import WORKLOADS, Workload, mixture, prepare

LARGE_K = {
    "words": replace(WORKLOADS["words"], k=8192),
    "embeddings": replace(WORKLOADS["embeddings"], k=4096),
    "vectors": replace(WORKLOADS["vectors"], k=16384),
    "table": Workload("table", 400_000, 56, 5000, "float64", False, mixture(3000, 0.5)),
}
POOL_K, POOL_DIMS = 8192, 256


@dataclass(frozen=True)
class Settings:
    binary: str
    against: str | None
    workloads: list[str]
    seed: int
    runs: int
    pool_rows: int

    def run(self, binary: str, *args: Argument, out: str | None = None) -> Timed:
        warm_memory()
        return timed(binary, "fit", *args, out=out, runs=self.runs)


def show(name: str, run: Timed, base: Timed) -> None:
    print(
        f"{name:34} {run.seconds:7.2f} s {run.peak_mib:6.0f} MiB {run.iterations:4} iterations  "
        f"speed {base.seconds / run.seconds:5.2f}  memory {run.peak_mib / base.peak_mib:4.2f}  "
        f"inertia {run.inertia / base.inertia:6.4f}  seeding {run.phases.get('seed', 0):6.2f} s",
        flush=True,
    )


def starts(s: Settings) -> None:
    """A default run and the bare tree, beside a default run of the --against build."""
    for name in s.workloads:
        w = LARGE_K[name]
        job: list[Argument] = [prepare(WORKLOADS.get(name, w), s.seed) / "data", "-k", w.k]
        default = s.run(s.binary, *job)
        base = s.run(s.against, *job) if s.against else default
        if s.against:
            show(f"{name}, other build", base, base)
        show(f"{name}, default", default, base)
        show(f"{name}, tree alone", s.run(s.binary, *job, "--init", "tree", "--max-iter", 0), base)


def plane(s: Settings) -> None:
    """Two million rows of two dimensions, at rising k."""
    data = prepare(Workload("plane", 2_000_000, 2, 10, "float64", False, mixture(500, 0.3)), s.seed) / "data"
    base = None
    for k in 10_000, 100_000, 1 << 20:
        run = s.run(s.binary, data, "-k", k)
        base = base or run
        show(f"k = {k:,}", run, base)


def pool_input(s: Settings, rows: int) -> Path:
    w = Workload(f"pool-{rows}", rows, POOL_DIMS, POOL_K, "float32", True, mixture(4000, 0.8))
    return prepare(w, s.seed)


def bytes_moved(process: int) -> int:
    """What a process, and the children that it has waited for, has read and written. Sockets count too."""
    counters = dict(line.split(": ") for line in Path(f"/proc/{process}/io").read_text().splitlines())
    return int(counters["rchar"]) + int(counters["wchar"])


def nats_server() -> int:
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return next(int(child) for child in children if "nats-server" in Path(f"/proc/{child}/cmdline").read_text())


def traffic(s: Settings) -> None:
    """What an iteration moves, as the difference between a run of one and a run of three. Bytes are in centroids."""
    centroid_bytes, shard_rows = 8 * POOL_K * POOL_DIMS, 34_000
    for count in 4, 32:
        root = pool_input(s, max(s.pool_rows, count * shard_rows))  # so that every worker gets a shard
        patient = "--patience", "10m"
        with bucket(root / "data") as data, distant() as store, workers(s.binary, count, *patient) as found:
            counts = []
            for iterations in 1, 3:
                start: list[Argument] = ["--init", root / "start.parquet", "--max-iter", iterations]
                command = [s.binary, "fit", data, "-k", POOL_K, *start, "-o", f"s3://bench/{iterations}", "-q"]
                store.reset()
                before = bytes_moved(nats_server())
                with subprocess.Popen(list(map(str, [*command, *patient, *found]))) as process:
                    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                    moved = bytes_moved(process.pid), bytes_moved(nats_server()) - before
                if process.returncode:
                    raise SystemExit(process.returncode)
                sizes = np.divide([*moved, store.uploaded, store.downloaded], centroid_bytes)
                counts.append([*sizes, store.requests["GET"], store.requests["PUT"]])
        coordinator, server, up, down, reads, writes = np.subtract(counts[1], counts[0]) / 2
        print(
            f"{count:2} workers: the coordinator moves {coordinator:.3f} and NATS {server:.3f}; "
            f"the store takes {up:.1f} in {writes:.0f} requests, and gives {down:.1f} in {reads:.0f}",
            flush=True,
        )


def workers_cpu_seconds() -> float:
    """The CPU time of the kmeans workers that this process has started."""
    ticks = 0
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        if "\0worker\0" in Path(f"/proc/{child}/cmdline").read_text():
            ticks += sum(map(int, Path(f"/proc/{child}/stat").read_text().rsplit(")")[-1].split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK")


def pool(s: Settings) -> None:
    """A default run on one and on two one-thread workers, over NATS and MinIO, alone and after an earlier result."""
    root = pool_input(s, s.pool_rows)
    with bucket(root / "data") as data, tempfile.TemporaryDirectory() as scratch:
        earlier = Path(scratch) / "earlier"
        quick = ["--init", "tree", "--max-iter", "2", "--seed", "1", "-o", str(earlier), "-q"]
        subprocess.run([s.binary, "fit", root / "data", "-k", str(POOL_K), *quick], check=True)
        cases: dict[str, list[Argument]] = {"default": [], "--previous": ["--previous", earlier]}
        for name, flags in cases.items():
            base = None
            for count in 1, 2:
                with workers(s.binary, count) as found:
                    run = s.run(s.binary, data, "-k", POOL_K, *flags, *found, out="s3://bench/out")
                    share = run.cpu_seconds / (run.cpu_seconds + workers_cpu_seconds() / s.runs)
                base = base or run
                show(f"{name}, {count} workers", run, base)
                print(f"    the coordinator has {share:.1%} of the CPU time; phases {run.phases}", flush=True)


SECTIONS = {section.__name__: section for section in (starts, plane, traffic, pool)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the kmeans program")
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS), help="default: all")
    parser.add_argument("--against", help="another build, whose default run is the base of the ratios in starts")
    parser.add_argument("--workloads", nargs="+", choices=list(LARGE_K), default=list(LARGE_K))
    parser.add_argument("--pool-rows", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=1)
    a = parser.parse_args()
    for title in a.sections or SECTIONS:
        print(f"== {title}", flush=True)
        SECTIONS[title](Settings(a.binary, a.against, a.workloads, a.seed, a.runs, a.pool_rows))
