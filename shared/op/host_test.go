package op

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

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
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

func (heap) Loaded() {}

func (h heap) Take(bytes int) rows.Region {
	if int64(bytes) > h.Budget() {
		return nil
	}
	return heapRegion(memory.DefaultAllocator.Allocate(bytes))
}

type heapRegion []byte

func (r heapRegion) Bytes() []byte { return r }
func (heapRegion) Release([]byte)  {}
func (heapRegion) Free()           {}

// fixture is 100 rows of two features, some missing, on a host that reaches no other folder.
func fixture(t testing.TB) (_ exec.Host, _ *dataset.Plan, folder string) {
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
	return exec.Host{Store: st, Cache: heap{}, Threads: 2}, plan, folder
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	host, plan, _ := fixture(t)
	table, err := host.Open(&pass.Job{Plan: plan, K: 2, Missing: pass.Skip})
	require.NoError(t, err)
	defer table.Close()
	for name, operation := range map[string]pass.Operation{
		"no operation":       nil,
		"half a centroid":    &Sum{Centroids: exec.Centroids{K: 2, Values: pass.Floats{1, 2, 3}}},
		"too many centroids": &Sum{Centroids: exec.Centroids{K: 3, Values: make(pass.Floats, 6)}},
		"NaN":                &Sum{Centroids: exec.Centroids{K: 1, Values: pass.Floats{1, math.NaN()}}},
		"a repeated number":  &Measure{Centroids: exec.Centroids{K: 2, Values: make(pass.Floats, 4), Order: []int32{1, 1}}},
		"unsorted positions": &Fetch{Positions: []int64{1, 1 << 30, 2, 3}},
		"unknown priority":   &Pick{By: -1, Count: 1},
	} {
		_, err := table.Run(t.Context(), &pass.Request{Operation: operation}, []int{0}, exec.Unwatched{})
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
	centroids, pair := exec.Centroids{K: 3, Values: pass.Floats{1, 2, 8, 3, 5, 11}}, pass.Floats{0.5, 2}
	reordered := exec.Centroids{K: 3, Values: centroids.Values, Order: []int32{2, 0, 1}}
	fetch, radii := Fetch{Positions: []int64{0, 5, 99}}, pass.Floats{1, 0, 2}
	sum := pass.Request{Operation: &Sum{Centroids: centroids}}
	for i, request := range []pass.Request{
		{Operation: &Describe{Power: 1, Range: true}},
		{Operation: &fetch, Sample: &hashrand.Strata{Count: 30, Total: 100}},
		{Operation: &Pick{Centroids: centroids, By: ByScore, Count: 4, Distinct: true, Radii: radii}},
		{Operation: &Sum{Centroids: centroids}, Space: pass.Space{Fill: pair, Offset: pair, Scale: pair, Centre: pair, Radius: 3}},
		{Operation: &FuzzySum{Centroids: centroids, Fuzziness: 1.5}},
		{Operation: &Label{
			Centroids: reordered, Format: "parquet", IDs: []int32{0, 1, 2}, Groups: []int32{0, 0, 1}, Radii: radii, Fuzziness: 2, Fetch: fetch,
		}},
		{Operation: &Sum{Centroids: exec.Centroids{K: 40, Values: slices.Repeat(pass.Floats{1e308, -1e308, 3, 4}, 20)}}},
		{Operation: &Measure{Centroids: centroids, Around: centroids.Values}, Space: pass.Space{Scale: pass.Floats{1e308, 1e308}}},
	} {
		for _, cosine := range []bool{false, true} {
			job := pass.Job{Plan: plan, K: 40, Cosine: cosine, Missing: []pass.Missing{pass.Skip, pass.Fill}[i%2]}
			f.Add(encode(job), encode(sum), request.Operation.Name(), encode(request))
		}
	}
	f.Fuzz(func(t *testing.T, encodedJob, first []byte, name string, second []byte) {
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
		// The second request meets what the first left in the cache.
		for i, encoded := range [][]byte{first, second} {
			request, err := pass.NewRequest([]string{sum.Operation.Name(), name}[i])
			if err != nil || cbor.Unmarshal(encoded, request) != nil {
				continue
			}
			if label, ok := request.Operation.(*Label); ok {
				label.Folder = folder
			}
			if result, err := table.Run(t.Context(), request, []int{0}, exec.Unwatched{}); err != nil {
				require.NotContains(t, err.Error(), "panicked")
			} else {
				require.NoError(t, pass.Merge(request.Operation, pass.NewResult(request.Operation), result))
			}
		}
	})
}
