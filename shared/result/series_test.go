package result

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

func day(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }

// runs is a folder of results. Each that is added finishes an hour after the one before.
type runs struct {
	*testing.T
	root  string
	hours int
}

func newRuns(t *testing.T) *runs { return &runs{T: t, root: t.TempDir()} }

func (r *runs) at(name string) string { return filepath.Join(r.root, name) }

func (r *runs) add(name string, changes ...func(*Model)) {
	m := newModel(CSV, 1, 1, "x")
	r.hours++
	m.Finished = day(20).Add(time.Duration(r.hours) * time.Hour)
	for _, change := range changes {
		change(m)
	}
	publish(r, r.at(name), m, make([]float64, m.K))
}

func (r *runs) latest() (string, error) { return Find(r.Context(), disk, r.root) }

func (r *runs) requireLatest(name string) {
	r.Helper()
	folder, err := r.latest()
	require.NoError(r, err)
	require.Equal(r, r.at(name), folder)
}

func (r *runs) read(out string) *Series {
	series, err := ReadSeries(r.Context(), disk, r.root, r.at(out))
	require.NoError(r, err)
	return series
}

func TestTheLatestIsTheLastByItsPlace(t *testing.T) {
	r := newRuns(t)
	r.add("2027-01-05")
	r.add("2027-01-03")
	r.requireLatest("2027-01-05")
	r.add("2027-01-09", func(m *Model) { m.AsOf = day(4) })
	r.requireLatest("2027-01-05")
	r.add("2027-01-05-again")
	r.requireLatest("2027-01-05-again")
	r.add("2027-01-05", func(m *Model) { m.FirstFinished = day(20) })
	r.requireLatest("2027-01-05-again")
	r.add("undated")
	r.add("labels", func(m *Model) { m.Command = "predict" })
	r.add("deeper/run")
	save(t, r.at("network/model.json"), []byte(`{"command": "fit", "finished": "2999-01-01T00:00:00Z"}`))
	r.requireLatest("undated")

	_, _, _, err := Load(t.Context(), disk, r.at("absent"))
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestAFitFollowsTheResultBeforeItsPlace(t *testing.T) {
	r := newRuns(t)
	for _, name := range []string{"2027-01-02", "2027-01-04", "2027-01-06", "2027/01/08", "2027/01/09"} {
		r.add(name)
	}
	for _, c := range []struct {
		day       int
		out, want string
		isLater   bool
	}{
		{7, "new", "2027-01-06", false},
		{5, "new", "2027-01-04", false},
		{4, "new", "2027-01-04", false},
		{4, "2027-01-04", "2027-01-02", false},
		{1, "new", "2027-01-02", true},
		{10, "2027/01/10", "2027/01/09", false},
	} {
		folder, isLater, err := r.read(c.out).Neighbour(Place{AsOf: day(c.day)}, r.at(c.out))
		require.NoError(t, err)
		assert.Equal(t, r.at(c.want), folder, c)
		assert.Equal(t, c.isLater, isLater, c)
	}
}

func TestTimeInName(t *testing.T) {
	for name, want := range map[string]string{
		"2027-01-05":                "2027-01-05",
		"day=2027-01-05":            "2027-01-05",
		"run_20270105":              "2027-01-05",
		"2027/01/05":                "2027-01-05",
		"2027-01-05/segments":       "2027-01-05",
		"2027-01-01_to_2027-01-05":  "2027-01-05",
		"2027-01-05T03":             "2027-01-05T03:00",
		"2027-01-05T03-15-07Z":      "2027-01-05T03:15:07",
		"20270105T031507Z":          "2027-01-05T03:15:07",
		"2027-01-05T03:15:07-05:00": "2027-01-05T08:15:07",
		"2027-13-05":                "",
		"kmeans-29984520":           "",
		"120270105":                 "",
		"7":                         "",
	} {
		wanted, _ := ParseAsOf(want)
		assert.Equal(t, wanted, TimeInName("/2020-02-02/s", "/2020-02-02/s/"+name), name)
	}
	assert.Equal(t, day(5), TimeInName("", "/s/2027/01/05"))
}

func TestADamagedLatestResultIsAnError(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"zeroed":    func(data []byte) []byte { return make([]byte, len(data)) },
		"truncated": func(data []byte) []byte { return data[:len(data)/2] },
	} {
		for _, names := range [][]string{{"a", "b", "c"}, {"2027-01-01", "2027-01-02", "2027-01-03"}} {
			r := newRuns(t)
			r.add(names[0])
			r.add(names[1])
			location := filepath.Join(r.at(names[1]), ModelName)
			data, err := os.ReadFile(location)
			require.NoError(t, err)
			save(t, location, damage(data))

			_, _, _, err = Load(t.Context(), disk, r.root)
			require.ErrorContains(t, err, location, name)
			assert.Equal(t, fault.Data, fault.KindOf(err), name)

			r.add(names[2], func(m *Model) { m.Drift = &Drift{Previous: r.at(names[1]), Changes: make([]Change, 1)} })
			r.requireLatest(names[2])
		}
	}
}

func TestAModelThatWasLaidOutAnewKeepsItsPlace(t *testing.T) {
	r := newRuns(t)
	r.add("a", func(m *Model) { m.AsOf = day(30) })
	r.add("b")
	location := filepath.Join(r.at("a"), ModelName)
	data, err := os.ReadFile(location)
	require.NoError(t, err)
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, data))
	save(t, location, compact.Bytes())
	r.requireLatest("a")
}

func TestNextIDCoversResultsThatDidNotRecordIt(t *testing.T) {
	r := newRuns(t)
	r.add("1", func(m *Model) { m.Clusters[0] = 40 })
	r.add("2", func(m *Model) { m.NextID = 7 })
	series := r.read("3")
	next, err := series.NextID(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int32{7, 41}, []int32{series.RecordedNextID(), next})
}
