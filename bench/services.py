"""Real processes for the benchmarks: kmeans itself, nats-server, MinIO and workers, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import fs

KEYS = {"AWS_ACCESS_KEY_ID": "benchmark", "AWS_SECRET_ACCESS_KEY": "benchmark"}
Argument = str | int | float | Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    iterations: int
    inertia: float
    phases: dict[str, float]


def timed(binary: str, *args: Argument, out: str | None = None, runs: int = 3) -> Timed:
    """The median of whole-process runs, each into a new folder, or a new prefix below out."""
    results = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            usage, folder = Path(scratch) / "usage", f"{out}/{time.time_ns()}" if out else f"{scratch}/out"
            command = ["time", "-f", "%M %U %S", "-o", usage, binary, *args, "-o", folder, "--quiet", "--json"]
            start = time.perf_counter()
            printed = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
            seconds = time.perf_counter() - start
            peak, user, system = map(float, usage.read_text().split())
        model = json.loads(printed)
        phases = {phase["name"]: phase["seconds"] for phase in model["phases"]}
        results.append(Timed(seconds, user + system, peak / 1024, model["iterations"], model["inertia"], phases))
    return median(results)


def median(runs: list[Timed]) -> Timed:
    return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]


@contextmanager
def running(*command: Argument, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_port(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")


@contextmanager
def bucket(folder: Path) -> Iterator[str]:
    """Start MinIO, point this process's children at it, and yield the URL of a copy of folder."""
    if shutil.which("minio") is None:
        raise SystemExit("this needs minio on PATH: conda-forge has it as minio-server")
    port, user, password = free_port(), *KEYS.values()
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    os.environ.update(KEYS, AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}", AWS_REGION="us-east-1")
    with (
        tempfile.TemporaryDirectory() as disk,
        running("minio", "server", disk, "--address", f"127.0.0.1:{port}", env=settings),
    ):
        await_port(port)
        s3 = fs.S3FileSystem(endpoint_override=f"127.0.0.1:{port}", scheme="http", allow_bucket_creation=True)
        s3.create_dir("bench")
        fs.copy_files(str(folder), "bench/data", destination_filesystem=s3)
        os.sync()
        yield "s3://bench/data"


@contextmanager
def workers(binary: str, count: int, *flags: Argument) -> Iterator[Sequence[Argument]]:
    """Start nats-server and one-thread workers, and yield the flags with which a coordinator finds them."""
    here = Path(__file__).parent
    server = subprocess.check_output(["go", "tool", "-n", "nats-server"], cwd=here, text=True).strip()
    port = free_port()
    url = f"nats://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(running(server, "--addr", "127.0.0.1", "--port", port))
        await_port(port)
        for _ in range(count):
            stack.enter_context(running(binary, "worker", "--nats", url, "--threads", 1, *flags))
        yield ["--nats", url, "--workers", count]
