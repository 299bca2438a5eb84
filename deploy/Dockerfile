# From the root of the repository:
#   docker buildx build -f deploy/Dockerfile --platform linux/amd64,linux/arm64 -t kmeans .
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X github.com/kmeans/kmeans.version=$VERSION" -o /kmeans ./cmd/kmeans

# Alpine has the certificate authorities for S3, and the shell with which a Job's pod picks its role.
FROM alpine:3.22
COPY --from=build /kmeans /usr/local/bin/kmeans
USER 65532:65532
ENTRYPOINT ["kmeans"]
