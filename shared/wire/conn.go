package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/kmeans/kmeans/shared/fault"
)

// DefaultPool is the pool of coordinators and workers that name none.
const DefaultPool = "default"

// Options says how to reach NATS.
type Options struct {
	URL             string // one server, or several separated by commas
	Token           string
	CredentialsFile string
	CAFile          string
	CertFile        string
	KeyFile         string
	Pool            string // coordinators and workers meet only within a pool
	Build           string // See Program.
	Patience        time.Duration
	Log             hclog.Logger
}

// Conn is a connection to one pool. It is safe for concurrent use, and reconnects for ever.
type Conn struct {
	control  *nats.Conn
	bulk     *nats.Conn
	id       string
	program  Program
	prefix   string
	timing   Timing
	log      hclog.Logger
	embedded *Embedded // nil over a network

	permitted context.Context
	deny      context.CancelCauseFunc

	// The client's own flag is behind a lock that it holds for seconds while it tries a frozen server.
	disconnected atomic.Bool

	mu          sync.RWMutex // held for reading while a chunk is sent, so that its buffer is not reused
	offered     map[uint64]*bytes.Buffer
	lastPayload uint64
}

// Logger returns log, or one that discards if log is nil.
func Logger(log hclog.Logger) hclog.Logger {
	if log == nil {
		return hclog.NewNullLogger()
	}
	return log
}

func newConn(opts Options) (*Conn, error) {
	pool := cmp.Or(opts.Pool, DefaultPool)
	if !isName(pool) {
		return nil, fault.Usage.Errorf("the pool name %q must be at most %d letters, digits, '-' and '_'", pool, maxName)
	}
	permitted, deny := context.WithCancelCause(context.Background())
	return &Conn{
		program:   Program{Version: Version, Build: opts.Build},
		permitted: permitted,
		deny:      deny,
		id:        rand.Text(),
		prefix:    "kmeans." + pool + ".",
		timing:    NewTiming(opts.Patience),
		log:       Logger(opts.Log),
		offered:   map[uint64]*bytes.Buffer{},
	}, nil
}

// connect makes one attempt at both connections, and leaves neither open if it fails.
func (c *Conn) connect(urls string, access ...nats.Option) error {
	outages := []nats.Option{
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			c.disconnected.Store(true)
			c.log.Warn("lost NATS, reconnecting", "error", err)
		}),
		nats.ReconnectHandler(func(*nats.Conn) {
			c.disconnected.Store(false)
			c.log.Info("reconnected to NATS")
		}),
	}
	control, err := nats.Connect(urls, slices.Concat(c.natsOptions("control"), outages, access)...)
	if err != nil {
		return err
	}
	bulk, err := nats.Connect(urls, append(c.natsOptions("bulk"), access...)...)
	if err != nil {
		control.Close()
		return err
	}
	c.control, c.bulk = control, bulk
	_, err = bulk.Subscribe(c.prefix+"pull."+c.id, c.answerPull)
	if err == nil {
		// Payloads are announced on the other connection, so the server must know of this subscription first.
		err = bulk.Flush()
	}
	if err != nil {
		control.Close()
		bulk.Close()
	}
	return err
}

func (c *Conn) natsOptions(role string) []nats.Option {
	return []nats.Option{
		nats.Name("kmeans " + role),
		nats.CustomInboxPrefix(c.prefix + "inbox"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(c.timing.Heartbeat),
		nats.ReconnectJitter(c.timing.Heartbeat, c.timing.Heartbeat),
		nats.ReconnectBufSize(-1), // A message that was held through an outage would be stale.
		nats.PingInterval(c.timing.Silence / 2),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(2 * c.timing.Silence),
		nats.ReconnectOnFlusherError(),
		nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) { // The server's text names the subject.
				c.deny(fault.Usage.Errorf("%w: the NATS user must be allowed to publish and subscribe to %s>", err, c.prefix))
				return
			}
			c.log.Warn("NATS reported an error", "connection", role, "error", err)
		}),
	}
}

// Connected reports whether messages can arrive. While they cannot, a peer's silence says nothing about the peer.
func (c *Conn) Connected() bool { return !c.disconnected.Load() }

// Permitted ends, with a fault.Usage cause, when the server denies this connection a subject. The server does that
// some time after the call that it concerns has returned.
func (c *Conn) Permitted() context.Context { return c.permitted }

// Program is the one that this process runs.
func (c *Conn) Program() Program { return c.program }

// Embedded reports whether every peer is inside this process.
func (c *Conn) Embedded() bool { return c.embedded != nil }

// Close ends the connection.
func (c *Conn) Close() {
	closeBoth := func() { c.control.Close(); c.bulk.Close() }
	if c.disconnected.Swap(true) {
		go closeBoth() // Nothing can be sent, so an attempt to reconnect is not worth waiting for.
	} else {
		closeBoth()
	}
}
