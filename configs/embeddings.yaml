# Many clusters of embeddings, as for a codebook or a search index:
#   kmeans fit s3://lake/vectors -o s3://lake/codebook --config configs/embeddings.yaml

k: 1024
metric: cosine    # direction counts and length does not
sample: 1000000   # fit on at most this many rows, and label all
max-iter: 25      # late iterations change a codebook little
missing: error    # a NaN in an embedding is a fault upstream
