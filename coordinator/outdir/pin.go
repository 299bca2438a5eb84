package outdir

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
)

// Pin keeps an unfinished job on the snapshots and the date with which it first started. It lies in the claim.
type Pin struct {
	// Command identifies the job by what is known before its input is planned, which its fingerprint cannot do.
	Command string `json:"command"`
	dataset.Pin
}

// ReadPin returns the pin that an unfinished run of this command left in out, or an empty one.
func ReadPin(ctx context.Context, st store.Store, out, command string) (dataset.Pin, error) {
	f, err := newFolder(st, out)
	if err != nil {
		return dataset.Pin{}, err
	}
	claim, err := f.readClaim(ctx)
	if err != nil || claim.Pin == nil || claim.Pin.Command != command {
		return dataset.Pin{}, err
	}
	return claim.Pin.Pin, nil
}
