"""Times a job with and without one more worker, which runs for a tenth of the time.

bench/python bench/uneven.py bin/kmeans [--workers 1] [--rows 4000000] [--runs 3]
"""

import argparse
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from services import Argument, running, timed, workers

PERIOD_SECONDS = 0.05
MOST_RATIO = 1.25


@contextmanager
def throttled(process: subprocess.Popen[bytes], share: float) -> Iterator[None]:
    """Stop and continue a process, so that it runs for a share of the time."""
    finished = threading.Event()

    def alternate() -> None:
        while not finished.is_set():
            process.send_signal(signal.SIGSTOP)
            time.sleep(PERIOD_SECONDS * (1 - share))
            process.send_signal(signal.SIGCONT)
            time.sleep(PERIOD_SECONDS * share)

    thread = threading.Thread(target=alternate)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--workers", type=int, default=1, help="at full speed; leave one core for the other processes")
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        data, out = f"{folder}/data", f"{folder}/out"
        generate = [args.binary, "generate", "-o", data, "--rows", str(args.rows), "--dims", "32", "--quiet"]
        subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
        fit: list[Argument] = ["fit", data, "-k", 64, "--init", "random", "--tol", 0, "--max-iter", 20]
        subprocess.run([args.binary, *map(str, fit), "-o", f"{folder}/model"], check=True, capture_output=True)
        jobs: dict[str, list[Argument]] = {
            "fit": fit,
            "fit, sums through the store": [*fit, "--exchange-above", 0],
            "predict": ["predict", f"{folder}/model", data],
        }
        print(f"{'job':30} {'without':>8} {'with':>8} {'ratio':>6}   (at most {MOST_RATIO})")
        with workers(args.binary, args.workers, "--allow", folder) as pool:
            for name, job in jobs.items():
                without = timed(args.binary, *job, *pool, out=out, runs=args.runs).seconds
                slow_worker = [args.binary, "worker", "--nats", pool[1], "--threads", 1, "--allow", folder]
                with running(*slow_worker) as process:
                    time.sleep(0.5)  # It starts at full speed, so that its start is no part of the job.
                    with throttled(process, 0.1):
                        everyone = ["--workers", args.workers + 1]
                        beside = timed(args.binary, *job, *pool, *everyone, out=out, runs=args.runs).seconds
                print(f"{name:30} {without:7.2f}s {beside:7.2f}s {beside / without:6.2f}")


if __name__ == "__main__":
    main()
