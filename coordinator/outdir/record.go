package outdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"
)

const maxLease = time.Hour

// state says what a claim asks of the next coordinator.
type state string

const (
	running state = "running" // Wait for the owner, unless it is dead.
	stopped state = "stopped" // The owner left, and its job can resume.
	closed  state = "closed"  // The job was published, or has nothing worth keeping OUT for.
)

// record is the contents of claim.json.
type record struct {
	State       state  `json:"state"`
	Fingerprint string `json:"fingerprint"`
	Previous    string `json:"previous"`
	Owner       string `json:"owner"`
	Epoch       uint64 `json:"epoch"`
	// Renewals makes each write differ from the last, since on S3 equal contents have equal ETags.
	Renewals uint64        `json:"beat"`
	Lease    time.Duration `json:"lease_ns"`
	// Pin is nil unless the job is unfinished, and reads a table or a relative date.
	Pin *Pin `json:"pin,omitempty"`
	// Files names all that kmeans may have put in OUT. It is how they are known while there is no model.json.
	Files []string `json:"files"`
	// ModelChecksum is that of the model.json in OUT, which cannot hold its own. It is empty if it is not known.
	ModelChecksum string `json:"model_crc32,omitempty"`
}

func decodeRecord(data []byte) (record, error) {
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return record{}, err
	}
	if r.State != running && r.State != stopped && r.State != closed {
		return record{}, fmt.Errorf("unknown state %q", r.State)
	}
	if r.Epoch > math.MaxInt64 || r.Lease < 0 || r.Lease > maxLease {
		return record{}, errors.New("the epoch or the lease is out of range")
	}
	for _, name := range r.Files {
		if !isResultName(name) {
			return record{}, fmt.Errorf("%q cannot be a file of a result", name)
		}
	}
	return r, nil
}

// isResultName reports whether name stays inside OUT and outside the work folder.
func isResultName(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.HasPrefix(name+"/", workFolder+"/")
}
