package rig

import (
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// NATSServer is a stand-alone nats-server.
type NATSServer struct {
	*Process
	URL  string
	args []string
}

// The go command keeps a tool's executable in its cache, so that test processes share one build.
var buildNATS = sync.OnceValues(func() (string, error) { return runGo("tool", "-n", "nats-server") })

// NATS starts the nats-server that go.mod names, with default settings but for args.
func NATS(t testing.TB, args ...string) *NATSServer {
	t.Helper()
	address := FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	s := &NATSServer{URL: "nats://" + address, args: append([]string{"--addr", host, "--port", port}, args...)}
	s.start(t)
	return s
}

// NATSWithConfig is NATS with the text of a configuration file.
func NATSWithConfig(t testing.TB, config string) *NATSServer {
	t.Helper()
	return NATS(t, "--config", File(t, []byte(config)))
}

func (s *NATSServer) start(t testing.TB) {
	t.Helper()
	program, err := buildNATS()
	require.NoError(t, err)
	s.Process = Start(t, nil, program, s.args...)
	s.AwaitStderr("Server is ready")
}

// Restart kills the server if it still runs, and starts it again on the same port.
func (s *NATSServer) Restart() {
	s.t.Helper()
	s.Kill()
	s.start(s.t)
}
