package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"github.com/kmeans/kmeans/shared/fault"
)

// inboxSize is ample for hundreds of workers. A message beyond it is lost, which the protocol survives.
const inboxSize = 4096

// Group is one side of the protocol.
type Group string

// The two groups of a pool.
const (
	Workers      Group = "workers"
	Coordinators Group = "coordinators"
)

// Endpoint is one coordinator or worker on a connection.
type Endpoint struct {
	conn          *Conn
	id            string
	inbox         chan *nats.Msg // shared by both subscriptions, which keeps each sender's messages in order
	subscriptions []*nats.Subscription
}

// Listen adds a member to group.
func (c *Conn) Listen(group Group) (*Endpoint, error) {
	e := &Endpoint{conn: c, id: rand.Text(), inbox: make(chan *nats.Msg, inboxSize)}
	for _, subject := range []string{string(group), "to." + e.id} {
		subscription, err := c.control.ChanSubscribe(c.prefix+subject, e.inbox)
		if err != nil {
			e.Close()
			return nil, fault.Unavailable.Errorf("subscribe to NATS: %w", err)
		}
		e.subscriptions = append(e.subscriptions, subscription)
	}
	return e, nil
}

// Serve calls receive for each well-formed message, and tick once a heartbeat, one call at a time, until ctx ends.
// Heartbeats that pass while the process is paused are skipped, so time counted in heartbeats never blames a peer for that.
func (e *Endpoint) Serve(ctx context.Context, heartbeat time.Duration, receive func(*Message), tick func()) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
			tick()
		case raw := <-e.inbox:
			msg, err := decodeMessage(raw.Data, e.conn.program)
			if err != nil {
				e.conn.log.Debug("ignored a malformed message", "error", err)
			} else {
				receive(msg)
			}
		}
	}
}

// Send sends msg to the endpoint that signs its messages with id. It may not arrive.
func (e *Endpoint) Send(id string, msg Message) { e.publish("to."+id, msg) }

// Broadcast sends msg to every member of group. It may not arrive.
func (e *Endpoint) Broadcast(group Group, msg Message) { e.publish(string(group), msg) }

func (e *Endpoint) publish(subject string, msg Message) {
	if !e.conn.Connected() {
		return
	}
	msg.Program, msg.From = e.conn.program, e.id
	data, err := cbor.Marshal(msg)
	if err == nil {
		err = e.conn.control.Publish(e.conn.prefix+subject, data)
	}
	if err != nil && !errors.Is(err, nats.ErrReconnectBufExceeded) { // That is an outage, which has been logged.
		e.conn.log.Warn("could not send a message", "error", err)
	}
}

// Flush waits, briefly, until the server has all that was sent, so that it outlives this process.
func (e *Endpoint) Flush() {
	if e.conn.Connected() {
		_ = e.conn.control.FlushTimeout(2 * e.conn.timing.Heartbeat) // A failure is one more lost message.
	}
}

// Close stops listening, after a Flush.
func (e *Endpoint) Close() {
	e.Flush()
	go func() { // In an outage, this waits for an attempt to reconnect.
		for _, subscription := range e.subscriptions {
			_ = subscription.Unsubscribe() // It fails only on a closed connection, which has no subscriptions.
		}
	}()
}
