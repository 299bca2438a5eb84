package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
)

// runAndCheckOutput runs a request. Beside the first one, it makes sure that this worker could write its part of the
// result, which would otherwise come to light only in the last pass.
func (s *session) runAndCheckOutput(e *execution, request *pass.Request, shards []int) (pass.Result, error) {
	st := s.server.opts.Store
	if st == nil || s.outputChecked {
		return s.table.Run(e.ctx, request, shards, e)
	}
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	checked := make(chan error, 1)
	go func() {
		err := checkOutput(e.ctx, st, s.notice.Output)
		if err != nil {
			cancel()
		}
		checked <- err
	}()
	result, runErr := s.table.Run(ctx, request, shards, e)
	checkErr := <-checked
	s.outputChecked = checkErr == nil
	return result, cmp.Or(checkErr, runErr)
}

// checkOutput first looks for the claim, because a folder that is not mounted could be written all the same.
func checkOutput(ctx context.Context, st store.Store, output wire.Output) error {
	_, err := st.Stat(ctx, output.Claim)
	if errors.Is(err, store.ErrNotFound) {
		return fault.Usage.Errorf("%s, which the coordinator wrote, is not there for this worker: "+
			"every process must reach the same store or shared folder", output.Claim)
	}
	if err != nil {
		return err
	}
	_, err = st.PutTemporary(ctx, store.Join(output.Scratch, rand.Text()), func(io.Writer) error { return nil })
	return err
}
