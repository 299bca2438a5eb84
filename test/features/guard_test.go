package features

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// example is the inputs of a series: a good night, and three that differ from it.
type example struct {
	ok, otherUnits, cut, farRow string
	// feature is the one in other units.
	feature string
}

// nights is a series of fits of an example.
type nights struct {
	*testing.T
	example
	folder string
	flags  []string
}

// eachExample runs a test on customers whose spend is once in cents, and on sensors whose pressure is once in bar.
func eachExample(t *testing.T, test func(n *nights)) {
	t.Helper()
	t.Parallel()
	t.Run("customers", func(t *testing.T) {
		t.Parallel()
		in := func(name string) string { return filepath.Join("testdata", "series", name+".parquet") }
		customers := example{in("ok"), in("cents"), in("cut"), in("whale"), "spend"}
		test(&nights{t, customers, filepath.Join(t.TempDir(), "a series"), []string{"-k", "3", "--scale", "standard"}})
	})
	t.Run("sensors", func(t *testing.T) {
		t.Parallel()
		write := func(count int, change func(i int, row []float64)) string {
			random, data := newRandom(7), new(points)
			for group, centre := range [][]float64{{1000, 5, 40}, {1030, 30, 10}, {960, 20, 90}, {1010, -10, 70}} {
				data.add(random, group, centre, 100+40*group)
			}
			for i, row := range data.shuffle(random).Rows {
				change(i, row)
			}
			return writeRows(t, []string{"pressure", "temperature", "humidity"}, data.Rows[:count])
		}
		same := func(int, []float64) {}
		sensors := example{
			ok: write(640, same), cut: write(50, same), feature: "pressure",
			otherUnits: write(640, func(_ int, row []float64) { row[0] /= 1000 }),
			farRow:     write(640, func(i int, row []float64) { row[2] += 1e9 * math.Floor(float64(i)/637) }),
		}
		test(&nights{t, sensors, filepath.Join(t.TempDir(), "sensors"), []string{"-k", "4", "--scale", "minmax"}})
	})
}

func (n *nights) at(name string) string { return filepath.Join(n.folder, name) }

func (n *nights) command(input string, flags ...string) []string {
	return slices.Concat([]string{"fit", input, "--previous", n.folder}, n.flags, flags)
}

func (n *nights) fit(input, name string, flags ...string) *drive.Result {
	n.Helper()
	return into(n.T, n.at(name), n.command(input, flags...)...)
}

// refuse requires a fit to fail with nothing published, and returns its message.
func (n *nights) refuse(code int, input, name string, flags ...string) string {
	n.Helper()
	message := drive.Run(n, code, nil, n.command(input, append(flags, "-o", n.at(name))...)...).Stderr()
	require.NoFileExists(n, filepath.Join(n.at(name), result.ModelName))
	return message
}

func printedModel(t *testing.T, args ...string) (model result.Model) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(drive.Run(t, 0, nil, append(args, "--json")...).Stdout()), &model))
	return model
}

func (n *nights) requireLatest(name string) {
	n.Helper()
	require.Equal(n, n.at(name), printedModel(n.T, "show", n.folder).Path)
	predicted := printedModel(n.T, "predict", n.folder, n.ok, "-o", n.TempDir())
	require.Equal(n, n.at(name), predicted.FittedIn)
}

func TestANightInOtherUnitsIsRefusedUntilItIsForced(t *testing.T) {
	eachExample(t, func(n *nights) {
		first := n.fit(n.ok, "1")
		message := n.refuse(65, n.otherUnits, "2", "--nats-token", "secret")
		assert.Contains(n, message, `"`+n.feature+`"`)
		assert.NotContains(n, message, "secret")

		lines := strings.Split(strings.TrimSpace(message), "\n")
		accept := exec.CommandContext(n.Context(), "sh", "-c", lines[len(lines)-1])
		accept.Env = rig.Environment([]string{"PATH=" + filepath.Dir(rig.Binary(n))})
		output, err := accept.CombinedOutput()
		require.NoError(n, err, string(output))
		forced := n.fit(n.otherUnits, "2") // which is finished, even without the flag
		assert.Equal(n, first.Folder, forced.LastUnforced.Folder)

		third := n.fit(n.ok, "3")
		assert.Equal(n, first.Labels, third.Labels)
		assert.Nil(n, third.LastUnforced)
	})
}

func TestARealChangeIsAcceptedOnce(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "1")
		forced := n.fit(n.otherUnits, "2", "--max-drift", "off")
		next := n.fit(n.otherUnits, "3")
		assert.Equal(n, forced.Folder, next.Drift.Previous)
		assert.Equal(n, forced.Labels, next.Labels)
		n.refuse(65, n.ok, "4")
	})
}

func TestIDsSurviveForcedNightsInOneFolder(t *testing.T) {
	eachExample(t, func(n *nights) {
		first := n.fit(n.ok, ".")
		n.fit(n.otherUnits, ".", "--overwrite", "--max-drift", "off")
		n.fit(n.cut, ".", "--overwrite", "--max-drift", "off")
		assert.Equal(n, first.Labels, n.fit(n.ok, ".", "--overwrite").Labels)
	})
}

func TestACutNightIsRefusedAndAFarRowIsNot(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "1")
		assert.Contains(n, n.refuse(65, n.cut, "2"), "the rows have fallen")
		assert.Empty(n, n.fit(n.farRow, "2").Warnings)
	})
}

func TestARerunKeepsItsPlace(t *testing.T) {
	eachExample(t, func(n *nights) {
		first := n.fit(n.ok, "one")
		second := n.fit(n.ok, "two")
		n.fit(n.ok, "three")
		again := n.fit(n.ok, "two", "--overwrite", "--seed", "1")
		assert.Equal(n, n.at("one"), again.Drift.Previous)
		assert.Equal(n, second.AsOf, again.AsOf)

		firstAgain := n.fit(n.ok, "one", "--overwrite", "--seed", "1")
		assert.Nil(n, firstAgain.Drift)
		assert.Equal(n, first.Labels, firstAgain.Labels)
		n.requireLatest("three")
	})
}

func TestABackfillFollowsTheNightBeforeIt(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "2027-01-02")
		last := n.fit(n.ok, "2027-01-05", "-k", "6")
		backfill := n.fit(n.ok, "2027-01-03", "-k", "6")
		assert.Equal(n, n.at("2027-01-02"), backfill.Drift.Previous)
		require.Positive(n, statuses(backfill)[result.New])
		for _, change := range backfill.Drift.Changes {
			if change.Status == result.New {
				assert.Greater(n, change.Cluster, slices.Max(last.Clusters))
			}
		}
		assert.Equal(n, backfill.Folder, n.fit(n.ok, "by hand", "--as-of", "2027-01-04T12:00+01:00").Drift.Previous)
		n.requireLatest("2027-01-05")
	})
}

func TestAMistypedPreviousIsRefused(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "1")
		for _, mistyped := range []string{n.folder + "s", n.at("0"), n.TempDir()} {
			assert.Contains(n, n.refuse(64, n.ok, "2", "--previous", mistyped), mistyped)
		}
	})
}

func TestADamagedLatestResultStopsTheSeries(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "1")
		damaged := filepath.Join(n.fit(n.ok, "2").Folder, result.ModelName)
		require.NoError(n, os.WriteFile(damaged, make([]byte, 2000), 0o644))
		assert.Contains(n, n.refuse(65, n.ok, "3"), damaged)
		assert.Contains(n, drive.Run(n, 65, nil, "predict", n.folder, n.ok, "-o", n.TempDir()).Stderr(), damaged)
		assert.Contains(n, drive.Run(n, 65, nil, "show", n.folder).Stderr(), damaged)
	})
}

func TestPredictSaysHowFarTheRowsHaveDrifted(t *testing.T) {
	eachExample(t, func(n *nights) {
		n.fit(n.ok, "1")
		out := n.TempDir()
		drive.Run(n, 65, nil, "predict", n.folder, n.otherUnits, "-o", out, "--max-drift", "10")
		require.NoFileExists(n, filepath.Join(out, result.ModelName))

		run := drive.Run(n, 0, nil, "predict", n.folder, n.otherUnits, "-o", out)
		assert.Contains(n, run.Stdout(), "Model      "+n.at("1"))
		predicted := drive.Read(n, store.New(store.Options{}), out)
		assert.Equal(n, n.feature, predicted.InputDrift.Shift.Feature)
		require.Len(n, predicted.Warnings, 1)
		assert.Contains(n, run.Stderr(), predicted.Warnings[0])

		assert.Empty(n, printedModel(n.T, "predict", n.folder, n.cut, "-o", n.TempDir(), "--max-drift", "10").Warnings)
	})
}

// The fixture was written by the first release, which recorded no baseline and no place.
func TestASeriesGoesOnAcrossTheUpgrade(t *testing.T) {
	t.Parallel()
	const input = "testdata/v1/customers.csv"
	n := &nights{t, example{ok: input}, t.TempDir(), []string{"-k", "3", "--scale", "standard"}}
	require.NoError(t, os.CopyFS(n.at("2020-01-01"), os.DirFS("testdata/v1/result")))
	old := drive.Read(t, store.New(store.Options{}), n.at("2020-01-01"))

	next := n.fit(input, "2020-01-02")
	assert.Equal(t, old.Labels, next.Labels)
	require.Len(t, next.Warnings, 1)
	assert.Contains(t, next.Warnings[0], "no baseline")
	assert.Empty(t, n.fit(input, "2020-01-03").Warnings)
	n.requireLatest("2020-01-03")
}

func TestWarningsFromAnyPartReachTheModel(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(out, "_kmeans"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(out, "_kmeans", "claim.json"), []byte("{"), 0o644))
	model := printedModel(t, "fit", "testdata/series/ok.parquet", "-k", "3", "-o", out, "--quiet")
	assert.Equal(t, out, model.Path)
	require.Len(t, model.Warnings, 1)
	assert.Contains(t, model.Warnings[0], "damaged claim")
	assert.Contains(t, drive.Run(t, 0, nil, "show", out).Stdout(), "Warning    "+model.Warnings[0])
}
