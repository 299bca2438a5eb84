# One file for a standing pool of workers and for the coordinators that use it:
#   kmeans worker --config configs/pool.yaml
#   kmeans fit s3://lake/events -k 64 -o s3://lake/clusters --config configs/pool.yaml
# A command passes over the keys that only another command has. Give the token in KMEANS_NATS_TOKEN.

nats: nats://nats.example.com:4222
pool: analytics               # workers serve only the coordinators of their pool
workers: 2                    # a coordinator waits for this many, and uses any that join later
memory: 8GiB                  # for each process; rows beyond it go to the disk
patience: 5m                  # exit 75 once NATS, the store or the workers have been away this long
log-format: json
metrics-addr: 127.0.0.1:9090
