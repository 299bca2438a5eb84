package chaos_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// crowded writes rows with weights, of which a third are equal, in row groups of the given size.
func crowded(t *testing.T, groupRows int) (path string) {
	const rows, dims = 36_000, 16
	random, values := rand.New(rand.NewPCG(1, 0)), make([]float32, rows*(dims+1))
	for row := range slices.Chunk(values, dims+1) {
		spread := []int{1, 100, 256}[random.IntN(3)]
		for j := range dims {
			row[j] = float32(random.IntN(spread))
		}
		row[dims] = 1 + random.Float32()
	}
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), append(drive.Names(dims), "w"), values, groupRows)
}

// A capped job loses its coordinator while it iterates, and then a worker while it moves the overflow.
func TestACapGivesOneAnswerThroughKills(t *testing.T) {
	t.Parallel()
	common := []string{"--init", "random", "--tol", "0", "--max-iter", "12", "--nearest", "2"}
	for name, test := range map[string]struct {
		site       func(*testing.T) *site
		job, flags []string
	}{
		"solved prices on disk": {onDisk, []string{"-k", "8", "--max-size", "1x", "--exclude", "w"}, nil},
		"steered prices in s3 through the exchange": {
			func(t *testing.T) *site { return inBucket(t, rig.S3(t)) },
			[]string{"-k", "130", "--max-size", "1.2x", "--weights", "w"}, []string{"--exchange-above", "0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := slices.Concat(test.job, common)
			want := drive.Fit(t, append([]string{crowded(t, 36_000)}, job...)...)
			s := test.site(t)
			if store.IsS3(s.input) {
				upload(t, s.store, crowded(t, 12_000), s.input)
			} else {
				s.input = crowded(t, 12_000)
			}
			s.withNATS()
			s.flags = []string{"--patience", "6s", "--threads", "1"}
			workers := []*rig.Process{s.worker(), s.worker(), s.worker()}
			job = slices.Concat(job, test.flags, []string{"--workers", "2"})

			first := s.fit(job)
			first.AwaitStderr("number=3")
			wake := pause(first) // This makes a checkpoint due.
			time.Sleep(600 * time.Millisecond)
			before := len(iterations(first))
			wake()
			for len(iterations(first)) < before+2 && !ended(first) {
				time.Sleep(time.Millisecond)
			}
			first.Kill()
			require.False(t, s.published())

			second := s.fit(job)
			second.AwaitStderr(entering("label"))
			workers[0].Kill()
			second.Wait()
			require.Contains(t, second.Stderr(), "resuming")
			s.finish(job)

			got := drive.Read(t, s.store, s.out)
			drive.Same(t, want.Answer, got.Answer)
			require.Equal(t, want.Prices, got.Prices)
			require.Equal(t, want.History, got.History)
			require.Equal(t, drive.Lists(t, want, "nearest_clusters"), drive.Lists(t, got, "nearest_clusters"))
		})
	}
}
