package deploy_test

import (
	"encoding/json"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

type service struct {
	Entrypoint, Command []string
	Environment         map[string]string
	Deploy              struct{ Replicas int }
	Ports               []struct {
		HostIP string `json:"host_ip"`
	}
}

func TestCompose(t *testing.T) {
	t.Parallel()
	needs(t, "docker-compose", "minio")
	var file struct{ Services map[string]service }
	rendered := run(t, root, "docker-compose", "--env-file", os.DevNull, "config", "--format", "json")
	require.NoError(t, json.Unmarshal([]byte(rendered), &file))
	require.Len(t, file.Services, 5)
	for name, service := range file.Services {
		for _, published := range service.Ports {
			require.Equal(t, "127.0.0.1", published.HostIP, name)
		}
	}

	nats, minio := rig.FreeAddress(t), rig.FreeAddress(t)
	m := newMachine(t, "nats:4222", nats, "4222", port(nats), "minio:9000", minio, "0.0.0.0:9000", minio,
		"/var/lib/minio", t.TempDir(), " server ", " server --certs-dir "+t.TempDir()+" ",
		"$$", "$") // Compose undoes this escape when it starts a container.
	start := func(name string) *rig.Process {
		service := file.Services[name]
		if service.Entrypoint == nil {
			service.Entrypoint = []string{"kmeans"} // the image's
		}
		return m.start(service.Environment, slices.Concat(service.Entrypoint, service.Command))
	}

	// Like Compose, this waits for no server to be ready.
	start("nats")
	start("minio")
	var workers []*rig.Process
	for range file.Services["worker"].Deploy.Replicas {
		workers = append(workers, start("worker"))
	}
	exits(t, 0, start("data"))
	exits(t, 0, start("coordinator"))

	keys := file.Services["minio"].Environment
	bucket := store.New(store.Options{S3: &store.Endpoint{
		URL: "http://" + minio, AccessKey: keys["MINIO_ROOT_USER"], SecretKey: keys["MINIO_ROOT_PASSWORD"],
	}})
	result := drive.Read(t, bucket, "s3://kmeans/results/demo")
	require.EqualValues(t, 1_000_000, result.Rows)
	require.Len(t, result.Sizes, 12)
	require.True(t, result.Converged)

	// The volume outlives the containers, so the command must also work a second time.
	exits(t, 0, start("data"))
	exits(t, 0, start("coordinator"))
	require.Len(t, workers, 3)
	for _, worker := range workers {
		worker.Signal(syscall.SIGTERM)
		exits(t, 143, worker)
	}
}
