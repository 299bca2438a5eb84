# Segments of a table whose columns have different units, such as customers:
#   kmeans fit customers.csv -o segments --config configs/segments.yaml
# Each key is a flag. A flag or a KMEANS_* variable beats this file.

k: 2..10          # try each, and keep the best
scale: standard   # or the column with the largest numbers decides alone
missing: mean     # a row with an empty cell still gets a cluster
outliers: 0.01    # flag the 1% of rows that fit their cluster worst
keep: ["*"]       # copy every input column into the assignments
format: csv       # for a spreadsheet
