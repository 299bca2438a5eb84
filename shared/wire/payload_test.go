package wire

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

func dial(t *testing.T, opts Options) *Conn {
	t.Helper()
	conn, err := Dial(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestPayloadsOfEverySize(t *testing.T) {
	for _, config := range []string{"", "max_payload: 65536"} {
		opts := Options{URL: rig.NATSWithConfig(t, config).URL}
		sender, receiver := dial(t, opts), dial(t, opts)
		const head = 5 // of a long byte string in CBOR
		for _, size := range []int{1, maxInline - head, maxInline, 2*maxChunk - head, 2 * maxChunk, trustedBytes + 1} {
			sent := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(sent)
			payload, err := sender.Offer(sent)
			require.NoError(t, err)
			var got []byte
			require.NoError(t, receiver.Fetch(t.Context(), payload, &got))
			require.True(t, bytes.Equal(sent, got), size)
			sender.Withdraw(payload)
		}
		require.Empty(t, sender.offered)
	}
}

func TestPayloadsThatCannotBeHad(t *testing.T) {
	opts := Options{URL: rig.NATS(t).URL, Patience: time.Second}
	sender, receiver := dial(t, opts), dial(t, opts)
	payload, err := sender.Offer(make([]byte, maxChunk))
	require.NoError(t, err)

	inflated := payload
	inflated.Size = 1<<63 - 1
	var buf bytes.Buffer
	require.ErrorIs(t, receiver.pull(t.Context(), inflated, &buf), ErrWithdrawn)
	require.LessOrEqual(t, buf.Cap(), trustedBytes)

	sender.Withdraw(payload)
	require.ErrorIs(t, receiver.Fetch(t.Context(), payload, new([]byte)), ErrWithdrawn)
	sender.Close()
	require.Equal(t, fault.Unavailable, fault.KindOf(receiver.Fetch(t.Context(), payload, new([]byte))))
}
