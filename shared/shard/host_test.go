package shard

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/chance"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
)

// heap is a Cache of 128 MiB.
type heap struct{}

func (heap) Budget() int64 { return 128 << 20 }

func (h heap) Reserve(bytes int64) (func(), error) {
	if bytes > h.Budget() {
		return nil, errors.New("no room")
	}
	return func() {}, nil
}

func (h heap) Take(bytes int) Region {
	if int64(bytes) > h.Budget() {
		return nil
	}
	return heapRegion(memory.DefaultAllocator.Allocate(bytes))
}

type heapRegion []byte

func (r heapRegion) Bytes() []byte { return r }
func (heapRegion) Rest([]byte)     {}
func (heapRegion) Free()           {}

// fixture is 100 rows of two features, some missing, on a host that reaches no other folder.
func fixture(t testing.TB) (_ Host, _ *dataset.Plan, folder string) {
	t.Helper()
	folder, text := t.TempDir(), "x,y,w\n,1,1\n0,0,1\n"
	for i := range 98 {
		text += fmt.Sprintf("%d,%g,%d\n", i%13, float64(i)/7, i%3)
	}
	path := filepath.Join(folder, "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	st := store.New(store.Options{Restricted: true, Allow: []string{folder}})
	plan, err := dataset.Open(t.Context(), st, []string{path}, dataset.Options{Weights: "w"})
	require.NoError(t, err)
	return Host{Store: st, Cache: heap{}, Threads: 2}, plan, folder
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	host, plan, _ := fixture(t)
	table, err := host.Open(&pass.Job{Plan: plan, K: 2, Missing: pass.Skip})
	require.NoError(t, err)
	defer table.Close()
	for name, request := range map[string]pass.Request{
		"no question":        {},
		"two questions":      {Describe: &pass.Describe{}, Assign: &pass.Assign{}},
		"half a centroid":    {Centroids: pass.Floats{1, 2, 3}, Assign: &pass.Assign{}},
		"too many centroids": {Centroids: make(pass.Floats, 6), Assign: &pass.Assign{}},
		"NaN":                {Centroids: pass.Floats{1, math.NaN()}, Assign: &pass.Assign{}},
		"unsorted positions": {Fetch: &pass.Fetch{Positions: []int64{1, 1 << 30, 2, 3}}},
		"unknown priority":   {Pick: &pass.Pick{By: -1, Count: 1}},
	} {
		_, err := table.Run(t.Context(), &request, []int{0}, unwatched{})
		require.ErrorIs(t, err, pass.ErrMalformed, name)
	}
	plan.Shards[0].Rows++
	_, err = host.Open(&pass.Job{Plan: plan, K: 2})
	require.ErrorIs(t, err, pass.ErrMalformed)
}

// The kernels check no bounds, so whatever Validate lets through must be safe to run.
func FuzzHost(f *testing.F) {
	host, plan, folder := fixture(f)
	file := plan.Files[0].Object
	plan.Files[0].Object, plan.Files[0].Name = store.Object{}, "rows.csv"
	encode := func(value any) []byte {
		data, err := cbor.Marshal(value)
		require.NoError(f, err)
		return data
	}
	centroids, pair := pass.Floats{1, 2, 8, 3, 5, 11}, pass.Floats{0.5, 2}
	fetch := pass.Fetch{Positions: []int64{0, 5, 99}}
	output := &pass.Output{Format: "parquet", IDs: []int32{0, 1, 2}, Groups: []int32{0, 0, 1}, Radii: pass.Floats{1, 0, 2}, Fuzziness: 2}
	assign := pass.Request{Centroids: centroids, Assign: &pass.Assign{}}
	for i, request := range []pass.Request{
		{Describe: &pass.Describe{Power: 1, Range: true}},
		{Fetch: &fetch, Sample: &chance.Strata{Count: 30, Total: 100}},
		{Centroids: centroids, Pick: &pass.Pick{By: pass.ByScore, Count: 4, Distinct: true, Radii: output.Radii}},
		{Centroids: centroids, Assign: &pass.Assign{}, Space: pass.Space{Fill: pair, Offset: pair, Scale: pair, Centre: pair, Radius: 3}},
		{Centroids: centroids, Blend: &pass.Blend{Fuzziness: 1.5}},
		{Centroids: centroids, Ranks: []int32{2, 0, 1}, Label: &pass.Label{Output: output, Fetch: fetch}},
		{Centroids: slices.Repeat(pass.Floats{1e308, -1e308, 3, 4}, 20), Assign: &pass.Assign{}},
		{Centroids: centroids, Label: &pass.Label{Around: centroids}, Space: pass.Space{Scale: pass.Floats{1e308, 1e308}}},
	} {
		for _, cosine := range []bool{false, true} {
			job := pass.Job{Plan: plan, K: 40, Cosine: cosine, Missing: []pass.Missing{pass.Skip, pass.Fill}[i%2]}
			f.Add(encode(job), encode(assign), encode(request))
		}
	}
	f.Fuzz(func(t *testing.T, encodedJob, first, second []byte) {
		var job pass.Job
		if cbor.Unmarshal(encodedJob, &job) != nil {
			return
		}
		for i := 0; job.Plan != nil && i < len(job.Plan.Files); i++ {
			job.Plan.Files[i].Object = file
		}
		table, err := host.Open(&job)
		if err != nil {
			return
		}
		defer table.Close()
		for _, encoded := range [][]byte{first, second} { // the second meets what the first left in the cache
			var request pass.Request
			if cbor.Unmarshal(encoded, &request) != nil {
				continue
			}
			if request.Label != nil && request.Label.Output != nil {
				request.Label.Output.Folder = folder
			}
			if summary, err := table.Run(t.Context(), &request, []int{0}, unwatched{}); err != nil {
				require.NotContains(t, err.Error(), "panicked")
			} else {
				require.True(t, summary.Fits(&request, job.Plan.Dims))
			}
		}
	})
}
