package wire

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/kmeans/kmeans/shared/fault"
)

// Version changes whenever a message, job, request or result changes its form or meaning.
const Version = 3

const (
	maxName        = 64
	maxFailureText = 8 << 10
)

// Program says which kmeans a process runs. Only equal ones share a job.
type Program struct {
	Version uint16
	// Build differs between builds that could give different bits.
	Build string
}

func (p Program) String() string {
	if p.Version != Version {
		return fmt.Sprintf("protocol version %d", p.Version)
	}
	return fmt.Sprintf("build %.64q", p.Build)
}

// Message is all that an Endpoint sends. It has at most one body, and none if it is from another program.
type Message struct {
	Program
	From   string
	Notice *Notice `cbor:",omitempty"`
	Order  *Order  `cbor:",omitempty"`
	Status *Status `cbor:",omitempty"`
}

// Stage says what a coordinator wants of the workers.
type Stage uint8

const (
	// Open asks workers to serve the sender.
	Open Stage = iota + 1
	// Closed frees what workers hold for the sender. The job may go on under another.
	Closed
	// Over is Closed for a job that is published or has failed for good.
	Over
)

// Notice is a coordinator's heartbeat.
type Notice struct {
	Stage   Stage
	JobID   string        // the same for every attempt at a job
	Epoch   uint64        // higher for a later attempt; 0 if the sender made no attempt
	Job     Payload       // what a worker needs to open the job
	Settled uint64        // no pass up to this one is wanted any more
	Silence time.Duration // the sender's Timing.Silence
	Output  Output
}

// Output gives three locations in a job's output folder.
type Output struct {
	Claim   string // a file that exists while the job runs
	Scratch string // a folder that is removed when the attempt ends
	Model   string // the file that is written when the job is published
}

// Order asks a worker for one result, and replaces any earlier order. With no shards, it only cancels that one.
type Order struct {
	Serial    uint64 // rises with each order of a coordinator
	Pass      uint64 // rises with each request
	Operation string // its name, which says how to decode the request
	Shards    Spans  // or the tasks, if the operation has those
	Request   Payload
}

// Status is a worker's heartbeat, and its account of the last order that it received.
type Status struct {
	Name    string // for logs
	Threads uint16
	Leaving bool // the worker is shutting down

	Serial  uint64
	Steps   uint64 // changes as long as the work moves
	Rows    int64
	Loading []int // shards whose loading has begun and not ended
	Done    bool

	// The outcome is sent when the work ends and when the order is repeated, but not with every heartbeat.
	Result  *Payload `cbor:",omitempty"`
	Failure *Failure `cbor:",omitempty"`
}

// Failure is an error in transit.
type Failure struct {
	Kind fault.Kind
	Text string
	// MayBeLocal says that the cause may lie with this worker, so that another is worth trying.
	MayBeLocal bool
}

// NewFailure keeps err's kind, and as much of its text as is sure to fit a message.
func NewFailure(err error, mayBeLocal bool) *Failure {
	text := err.Error()
	text = strings.ToValidUTF8(text[:min(len(text), maxFailureText)], "\uFFFD")
	return &Failure{Kind: fault.KindOf(err), Text: text, MayBeLocal: mayBeLocal}
}

// Err is the error again. A kind becomes an exit code, so an unknown one is Internal.
func (f *Failure) Err() error {
	switch f.Kind {
	case fault.Usage, fault.Data, fault.Unavailable:
		return f.Kind.Errorf("%s", f.Text)
	default:
		return errors.New(f.Text)
	}
}

// Spans is a set of shards as rising, disjoint ranges [first, end).
type Spans [][2]int

// NewSpans packs shards, which must be in rising order.
func NewSpans(shards []int) Spans {
	var spans Spans
	for _, shard := range shards {
		last := len(spans) - 1
		if last >= 0 && spans[last][1] == shard {
			spans[last][1]++
		} else {
			spans = append(spans, [2]int{shard, shard + 1})
		}
	}
	return spans
}

// List unpacks the set, which must lie within a job of total shards.
func (s Spans) List(total int) ([]int, error) {
	var shards []int
	floor := 0
	for _, span := range s {
		first, end := span[0], span[1]
		if first < floor || end <= first || end > total {
			return nil, fmt.Errorf("shards %d to %d are out of order, or not among the job's %d", first, end, total)
		}
		for shard := first; shard < end; shard++ {
			shards = append(shards, shard)
		}
		floor = end
	}
	return shards, nil
}

func decodeMessage(data []byte, ours Program) (*Message, error) {
	var head struct {
		Program
		From string
	}
	if err := cbor.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if !isName(head.From) {
		return nil, errors.New("the sender has no valid name")
	}
	msg := &Message{Program: head.Program, From: head.From}
	if head.Program != ours {
		return msg, nil
	}
	if err := decoding.Unmarshal(data, msg); err != nil {
		return nil, err
	}
	return msg, nil
}

// isName reports whether text is safe as one token of a subject.
func isName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return text != "" && len(text) <= maxName && strings.Trim(text, allowed) == ""
}
