package outdir

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/store"
)

// A checkpoint file is a header and the state. The header is a line of text: the format, the job, and the state's checksum.
func checkpointHeader(job record, state []byte) []byte {
	return fmt.Appendf(nil, "kmeans checkpoint 1 %q %q %x\n", job.Fingerprint, job.Previous, xxh3.Hash128(state).Bytes())
}

func decodeCheckpoint(job record, data []byte) (state []byte, ok bool) {
	_, state, _ = bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(data, checkpointHeader(job, state)) {
		return nil, false
	}
	return state, true
}

// SaveCheckpoint stores the state from which a later run of this job resumes, in place of the last one.
func (d *Dir) SaveCheckpoint(ctx context.Context, state []byte) error {
	if err := context.Cause(d.ctx); err != nil {
		return err
	}
	_, err := d.st.PutTemporary(ctx, d.inEpoch(d.Epoch(), checkpointName), func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(checkpointHeader(d.initial, state)), bytes.NewReader(state)))
		return err
	})
	if err != nil || !d.resumed {
		return err
	}
	return d.deleteWorkFiles(ctx, d.Epoch()-1, func(workFile) bool { return false })
}

// LoadCheckpoint returns the latest state that this job saved and that is still sound, or nil.
func (d *Dir) LoadCheckpoint(ctx context.Context) ([]byte, error) {
	files, err := d.workFiles(ctx, d.Epoch())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b workFile) int { return cmp.Compare(b.epoch, a.epoch) })
	for _, file := range files {
		if !file.isCheckpoint() {
			continue
		}
		data, _, err := d.st.Get(ctx, file.location)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		state, ok := decodeCheckpoint(d.initial, data)
		if ok {
			return state, nil
		}
		d.log.Warn("ignoring a checkpoint that is damaged or is another job's", "checkpoint", file.location)
	}
	return nil, nil
}
