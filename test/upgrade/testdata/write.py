"""Writes first-release.zip: some inputs, and what the first release of kmeans made of them.

Usage: write.py KMEANS, where KMEANS is a build of commit 78e5cfa.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
# A local file's modification time is part of a job's fingerprint. upgrade_test.go restores this one.
MODIFIED = 1767225600


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    centres = np.array([[0, 10, 20], [10, 20, 0], [20, 0, 10]])
    values = np.tile(centres, (20, 1)) + random.normal(size=(60, 3))
    plain = pd.DataFrame(values.round(3), columns=["a", "b", "c"])
    (folder / "uncommitted").mkdir(parents=True)
    plain.to_parquet(folder / "plain.parquet")
    plain.assign(customer_key=random.permutation(60) + 7000).to_csv(folder / "keyed.csv", index=False)
    plain.assign(c=plain.c.mask(plain.index % 10 == 0, -9999)).to_csv(folder / "sentinel.csv", index=False)
    plain.set_axis([0, 1, 2], axis=1).to_csv(folder / "hours.csv", index=False)
    nested = pd.DataFrame({"n_tokens": random.integers(500, size=60), "embedding": values[:, None].tolist()})
    nested.to_parquet(folder / "nested.parquet")
    for write, rows in [(1, plain[:30]), (2, plain[30:]), (3, plain[:0])]:
        rows.to_parquet(folder / f"uncommitted/part-00000-tid-{write}-c000.parquet")
    (folder / "uncommitted/_started_1").touch()
    for path in folder.rglob("*"):
        os.utime(path, (MODIFIED, MODIFIED))


def main(kmeans: str) -> None:
    with tempfile.TemporaryDirectory() as work:
        write_inputs(Path(work, "in"))
        for command in (HERE / "commands.txt").read_text().splitlines():
            subprocess.run([kmeans, *command.split(), "--quiet"], cwd=work, check=True)
        for path in Path(work).rglob("claim.json"):
            claim = json.loads(path.read_text())
            path.write_text(json.dumps(claim | {"owner": "host/1/OWNER"}))
        shutil.make_archive(str(HERE / "first-release"), "zip", work)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
