package wire

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Embedded is a NATS server inside this process. It opens no socket and handles no signal.
type Embedded struct {
	server *server.Server
	// values holds what the connections offer each other, by Payload.ID.
	values sync.Map
	lastID atomic.Uint64
}

// Embed starts a server.
func Embed() (*Embedded, error) {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true, NoSystemAccount: true})
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.Start() // with nothing to listen on, the server is ready when this returns
	return &Embedded{server: s}, nil
}

// Connect returns a new connection. Of opts, only Pool, Build, Patience and Log apply.
func (e *Embedded) Connect(opts Options) (*Conn, error) {
	c, err := newConn(opts)
	if err != nil {
		return nil, err
	}
	c.embedded = e
	if err := c.connect("", nats.InProcessServer(e.server)); err != nil {
		return nil, fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	return c, nil
}

// Close stops the server. Close its connections first.
func (e *Embedded) Close() { e.server.Shutdown() }
