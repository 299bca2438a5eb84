package features

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

const groups = 6

// series is nightly runs on groups that drift and change in size.
type series struct {
	*testing.T
	random        *rand.Rand
	centres       [][]float64
	input, folder string
	flags         []string
	nights        int
}

// seriesShape is the dimensions of a series' rows, and the value of --scale.
type seriesShape struct {
	dims  int
	scale string
}

// eachSeries runs a test on its usual shape, or in a long run on four.
func eachSeries(t *testing.T, usual seriesShape, test func(s *series)) {
	t.Helper()
	t.Parallel()
	for _, shape := range ifLong([]seriesShape{{2, "none"}, {2, "standard"}, {64, "none"}, {64, "standard"}}, []seriesShape{usual}) {
		eachSeed(t, fmt.Sprintf("dims=%d/scale=%s", shape.dims, shape.scale), func(t *testing.T, seed int) {
			random := newRandom(seed)
			test(&series{
				T: t, random: random, centres: centres(random, groups, shape.dims), folder: filepath.Join(t.TempDir(), "runs"),
				input: filepath.Join(t.TempDir(), "tonight.parquet"), flags: []string{"--scale", shape.scale, "--seed", strconv.Itoa(seed)},
			})
		})
	}
}

// draw writes the next night's input.
func (s *series) draw(absent ...int) *points {
	data := new(points)
	for group, centre := range s.centres {
		for j := range centre {
			centre[j] += 0.5 + 0.3*s.random.NormFloat64()
		}
		if !slices.Contains(absent, group) {
			data.add(s.random, group, centre, 100+s.random.IntN(400))
		}
	}
	require.NoError(s, os.Rename(data.shuffle(s.random).write(s.T), s.input))
	return data
}

func (s *series) fit(k int) []string {
	return append([]string{"fit", s.input, "-k", strconv.Itoa(k)}, s.flags...)
}

func (s *series) night(k int, absent ...int) (*points, *drive.Result) {
	data := s.draw(absent...)
	s.nights++
	return data, into(s.T, filepath.Join(s.folder, strconv.Itoa(s.nights)), append(s.fit(k), "--previous", s.folder)...)
}

// ids runs a night on which each group that is there gets one cluster.
func (s *series) ids(k int, absent ...int) (map[int]int32, *drive.Result) {
	data, r := s.night(k, absent...)
	return data.ids(s.T, r), r
}

func statuses(r *drive.Result) map[string]int {
	counts := map[string]int{}
	for _, change := range r.Drift.Changes {
		counts[change.Status]++
	}
	return counts
}

func TestEachGroupKeepsItsID(t *testing.T) {
	eachSeries(t, seriesShape{64, "none"}, func(s *series) {
		want, before := s.ids(groups)
		assert.Nil(s, before.Drift)
		for range 4 {
			got, r := s.ids(groups)
			require.Equal(s, want, got)
			assert.Equal(s, before.Folder, r.Drift.Previous)
			assert.Equal(s, map[string]int{"kept": groups}, statuses(r))
			for c, change := range r.Drift.Changes {
				assert.Equal(s, r.Sizes[c]-before.Sizes[c], change.SizeChange)
				assert.Positive(s, change.Moved)
			}
			before = r
		}
	})
}

func TestAGroupThatWasAbsentGetsItsIDBack(t *testing.T) {
	eachSeries(t, seriesShape{64, "standard"}, func(s *series) {
		want, _ := s.ids(groups)
		for _, nights := range []int{1, 2} {
			absent := s.random.IntN(groups)
			for night := range nights {
				data, r := s.night(groups, absent)
				require.NotContains(s, r.Clusters, want[absent])
				gone := slices.IndexFunc(r.Drift.Vanished, func(v result.Vanished) bool { return v.Cluster == want[absent] })
				assert.Equal(s, night+1, r.Drift.Vanished[gone].Runs)
				for row, label := range r.Labels {
					require.True(s, label == want[data.Groups[row]] || label >= groups, "a row has another group's id")
				}
			}
			got, r := s.ids(groups)
			require.Equal(s, want, got, "after %d nights", nights)
			assert.Equal(s, map[string]int{"kept": groups - 1, "returned": 1}, statuses(r))
			assert.InEpsilon(s, into(s.T, s.TempDir(), s.fit(groups)...).Inertia, r.Inertia, 1e-9)
		}
	})
}

func TestIDsOutlastChangesOfK(t *testing.T) {
	eachSeries(t, seriesShape{2, "standard"}, func(s *series) {
		want, _ := s.ids(groups)
		for _, ks := range [][]int{{groups + 3}, {groups - 2}, {2 * groups}, {2}, {1}, {4, 2, 2}, {2, 4}} {
			_, changed := s.night(ks[0])
			assert.Equal(s, min(ks[0], groups), statuses(changed)["kept"], "k = %v", ks)
			for _, k := range ks[1:] {
				s.night(k)
			}
			got, _ := s.ids(groups)
			require.Equal(s, want, got, "after k = %v", ks)
		}
		fewer := maps.Clone(want)
		delete(fewer, 0)
		got, _ := s.ids(groups-1, 0)
		assert.Equal(s, fewer, got)
	})
}

func TestASeriesInOneFolder(t *testing.T) {
	eachSeries(t, seriesShape{2, "none"}, func(s *series) {
		command := append(s.fit(groups), "--previous", s.folder, "--overwrite")
		want := s.draw().ids(s.T, into(s.T, s.folder, command...))
		s.draw(2)
		into(s.T, s.folder, command...)
		assert.Equal(s, want, s.draw().ids(s.T, into(s.T, s.folder, command...)))
	})
}

func TestIDsAreMatchedAlikeThroughTheExchange(t *testing.T) {
	t.Parallel()
	input := blobs(newRandom(0), 6, 3, 100).write(t)
	flags := []string{input, "-k", "4", "--previous", drive.Fit(t, input, "-k", "9").Folder}
	nats := rig.NATS(t)
	rig.Start(t, nil, rig.Binary(t), "worker", "--nats", nats.URL, "--allow", filepath.Dir(filepath.Dir(input)))
	want, got := drive.Fit(t, flags...), drive.Fit(t, append(flags, "--nats", nats.URL, "--exchange-above", "1")...)
	drive.Same(t, want.Answer, got.Answer)
	assert.Equal(t, want.Drift, got.Drift)
}

func TestRunningAnOldNightAgainChangesNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var inputs []string
	run := func(night int) *drive.Result {
		return into(t, filepath.Join(folder, strconv.Itoa(night)), "fit", inputs[night], "-k", "4", "--previous", folder)
	}
	var first []*result.Model
	for night := range 3 {
		inputs = append(inputs, blobs(newRandom(0), 4, 3, 100+night).write(t))
		first = append(first, run(night).Model)
	}
	for night, want := range first {
		assert.Equal(t, want, run(night).Model)
	}
}
