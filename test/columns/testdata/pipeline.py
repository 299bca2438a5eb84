"""Writes a table of customers and a start into a folder, and prints what pandas and scikit-learn make of them."""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

ROWS, K = 5000, 6
NUMBERS, LOGS = ["spend", "age", "balance"], ["spend", "balance"]

random = np.random.default_rng(0)
segment = random.integers(4, size=ROWS)
table = pd.DataFrame(
    {
        "plan": np.array(["free", "pro", "team", None, "Pro"])[(segment + random.poisson(0.3, ROWS)) % 5],
        "spend": random.lognormal(2 + segment, 0.7),
        "city": [f"city {n}" for n in random.zipf(1.3, ROWS)],
        "age": random.normal(30 + 5 * segment, 8),
        "floor": random.integers(3, size=ROWS),
        "balance": random.standard_cauchy(ROWS) * 100,
    }
)
table.to_parquet(f"{sys.argv[1]}/customers.parquet", row_group_size=1200)

numbers = table[NUMBERS].copy()
numbers[LOGS] = np.sign(numbers[LOGS]) * np.log1p(numbers[LOGS].abs())
scaler = StandardScaler()
parts = [pd.DataFrame(scaler.fit_transform(numbers), columns=NUMBERS)]
for column in ["plan", "city", "floor"]:
    text = table[column].fillna("").astype(str)
    frequent = sorted(text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index[:100])
    values = pd.Categorical(text.where(text.isin(frequent), "(other)"), [*frequent, "(other)"])
    parts.append(pd.get_dummies(values, prefix=column, prefix_sep="=", dtype=float))
features = pd.concat(parts, axis=1).rename(columns={"plan=": "plan=(missing)"})


def in_input_units(points: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(points, columns=features.columns)
    frame[NUMBERS] = scaler.inverse_transform(frame[NUMBERS])
    frame[LOGS] = np.sign(frame[LOGS]) * np.expm1(frame[LOGS].abs())
    return frame


start = features.to_numpy()[:K]
in_input_units(start).to_parquet(f"{sys.argv[1]}/start.parquet")
model = KMeans(K, init=start, n_init=1, tol=0).fit(features.to_numpy())
answer = {
    "columns": list(features.columns),
    "centroids": in_input_units(model.cluster_centers_).to_numpy().ravel().tolist(),
    "labels": model.labels_.tolist(),
    "inertia": model.inertia_,
}
print(json.dumps(answer))
