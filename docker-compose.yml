# A whole cluster on one machine. This ends with a result in s3://kmeans/results/demo:
#   docker compose run --build --rm coordinator
# The default passwords are public, so the one published port is on loopback. See docs/deploy.md.
name: kmeans

x-kmeans: &kmeans
  build:
    context: .
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_ACCESS_KEY_ID: &user ${MINIO_USER:-kmeans}
    AWS_SECRET_ACCESS_KEY: &password ${MINIO_PASSWORD:-demo-password}
    AWS_EC2_METADATA_DISABLED: "true"
    KMEANS_NATS: nats://nats:4222
    KMEANS_NATS_TOKEN: ${NATS_TOKEN:-demo-token}
    # The containers share one machine, and each would otherwise count on most of its memory.
    KMEANS_MEMORY: ${MEMORY:-1GiB}

# There are no health checks, as kmeans itself waits for NATS and the store.
services:
  nats:
    image: nats:2.15.3-alpine
    entrypoint: [nats-server]
    command: [--addr=0.0.0.0, --port=4222, "--auth=${NATS_TOKEN:-demo-token}"]

  minio:
    image: ${MINIO_IMAGE:-pgsty/silo:RELEASE.2026-10-26T00-00-00Z}
    # Silo is a fork of MinIO, and the program has either name. A folder on its drive is a bucket.
    entrypoint: [sh, -c]
    command:
      - >-
        mkdir -p /var/lib/minio/kmeans &&
        exec "$$(command -v silo || command -v minio)" server --address 0.0.0.0:9000 /var/lib/minio
    environment:
      MINIO_ROOT_USER: *user
      MINIO_ROOT_PASSWORD: *password
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/var/lib/minio"]

  data:
    <<: *kmeans
    command: [generate, --output=s3://kmeans/data, --rows=1000000, --dims=16, --clusters=12]
    depends_on: [minio]

  worker:
    <<: *kmeans
    command: [worker]
    depends_on: [nats, minio]
    restart: on-failure
    deploy:
      replicas: ${WORKERS:-3}

  coordinator:
    <<: *kmeans
    command: [fit, s3://kmeans/data, --k=12, --output=s3://kmeans/results/demo, "--workers=${WORKERS:-3}"]
    depends_on:
      data: {condition: service_completed_successfully}
      worker: {condition: service_started}

volumes:
  minio:
