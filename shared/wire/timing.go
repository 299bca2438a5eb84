package wire

import "time"

const (
	// DefaultPatience is how long NATS or the workers may stay away before a run gives up.
	DefaultPatience = 2 * time.Minute
	// MaxSilence is the silence limit for any patience of 40 seconds or more.
	MaxSilence = 10 * time.Second

	minSilence           = 10 * time.Millisecond
	heartbeatsPerSilence = 10
)

// Timing holds the protocol's times, which all follow from one setting.
type Timing struct {
	Patience  time.Duration // until something that stays away fails the run
	Silence   time.Duration // until a worker that says nothing counts as lost
	Heartbeat time.Duration // between heartbeats
}

// NewTiming derives the times from patience, or from DefaultPatience if that is not positive.
func NewTiming(patience time.Duration) Timing {
	if patience <= 0 {
		patience = DefaultPatience
	}
	silence := min(max(patience/4, minSilence), MaxSilence)
	return Timing{Patience: patience, Silence: silence, Heartbeat: silence / heartbeatsPerSilence}
}
