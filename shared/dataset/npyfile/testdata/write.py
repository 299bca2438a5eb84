"""Saves arrays of every type, byte order and layout into the folder that the argument names."""

import itertools
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])


def values(rows: int, dtype: str) -> np.ndarray:
    offset = 0 if "u" in dtype else -60
    return (np.arange(rows * 7) % 127 + offset).reshape(rows, 7).astype(dtype)


codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
for code, (endian, sign), order in itertools.product(codes, [("little", "<"), ("big", ">")], "CF"):
    np.save(folder / f"{code}-{endian}-{order}.npy", np.asarray(values(50, sign + code), order=order))
for version in 2, 3:
    with (folder / f"f4-version-{version}.npy").open("wb") as file:
        np.lib.format.write_array(file, values(50, "f4"), version=(version, 0))
# These two take several reads.
np.save(folder / "f4-long-C.npy", values(30_000, "f4"))
np.save(folder / "f8-long-F.npy", np.asfortranarray(values(160_000, "f8")))
