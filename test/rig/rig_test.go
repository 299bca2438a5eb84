package rig_test

import (
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

func TestProcess(t *testing.T) {
	t.Setenv("AWS_PROFILE", "developer")
	p := rig.Start(t, []string{"WORD=hello"}, "sh", "-c", `echo "$WORD$AWS_PROFILE"; exit 65`)
	require.Equal(t, 65, p.Wait())
	require.Equal(t, "hello\n", p.Stdout())
	require.Greater(t, p.PeakRSS(), int64(100<<10))

	p = rig.Start(t, nil, "sh", "-c", "echo ready >&2; exec sleep 600")
	p.AwaitStderr("ready")
	p.Signal(syscall.SIGTERM)
	require.Equal(t, -int(syscall.SIGTERM), p.Wait())
}

func TestNATSRestartsWithItsPortAndConfig(t *testing.T) {
	server := rig.NATSWithConfig(t, "max_payload: 4096")
	server.Kill()
	_, err := nats.Connect(server.URL)
	require.ErrorIs(t, err, nats.ErrNoServers)

	server.Restart()
	conn, err := nats.Connect(server.URL)
	require.NoError(t, err)
	defer conn.Close()
	require.EqualValues(t, 4096, conn.MaxPayload())
}
