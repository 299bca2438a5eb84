package columns

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// words makes a text column, in which an empty word is a null.
func words(name string, word func(row int) string) column {
	return column{name, text, func(row int) string {
		if word(row) == "" {
			return "null"
		}
		return strconv.Quote(word(row))
	}}
}

func cycle(values ...string) func(row int) string {
	return func(row int) string { return values[row%len(values)] }
}

// spend is about 10, 1,000 or 100,000, by group.
func spend(row int) float64 { return math.Pow(100, float64(row%3)) * (10 + noise(row, 0)) }

// centroid gives one cluster's features by name.
func centroid(r *drive.Result, label int32) map[string]float64 {
	features := map[string]float64{}
	for j, name := range r.Columns {
		features[name] = r.Centroids[slices.Index(r.Clusters, label)*r.Dims+j]
	}
	return features
}

func TestCategoriesAndLogsMatchPandasAndScikitLearn(t *testing.T) {
	folder := t.TempDir()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), rig.Python(t), "testdata/pipeline.py", folder)
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	var want struct {
		Columns   []string
		Centroids []float64
		Labels    []int32
		Inertia   float64
	}
	require.NoError(t, json.Unmarshal(output, &want))

	r := drive.Fit(t, filepath.Join(folder, "customers.parquet"), "-k", "6", "--init", filepath.Join(folder, "start.parquet"),
		"--log", "spend,balance", "--categorical", "plan,city,floor", "--scale", "standard", "--tol", "0")
	require.Equal(t, want.Columns, r.Columns)
	require.Equal(t, want.Labels, r.Labels)
	require.InEpsilon(t, want.Inertia, r.Inertia, 1e-9)
	for i, x := range want.Centroids {
		require.InDelta(t, x, r.Centroids[i], 1e-9*max(math.Abs(x), 1e-3), r.Columns[i%r.Dims])
	}
}

func TestEncodedFeaturesAreTheSameFromEveryFormat(t *testing.T) {
	plan := words("plan", cycle("free", "pro", "", "free", "pro", "team"))
	floor := number("floor", integer, func(row int) int { return row % 2 })
	coded := column{plan.name, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, plan.value}
	floorAsFloat := column{floor.name, float, floor.value}
	flags := []string{"-k", "3", "--log", "sp*", "--categorical", "plan,floor"}
	want := drive.Fit(t, append(flags, table(t, "parquet", plan, number("spend", float, spend), floor))...)
	require.Equal(t, 2, want.FormatVersion)
	require.Equal(t, []string{
		"spend", "plan=(missing)", "plan=free", "plan=pro", "plan=team", "plan=(other)", "floor=0", "floor=1", "floor=(other)",
	}, want.Columns)
	require.Equal(t, threeGroups, want.Sizes)
	richest := centroid(want, want.Labels[2])
	require.InEpsilon(t, 105_000, richest["spend"], 0.02)
	require.Equal(t, []float64{0.5, 0.5, 0}, []float64{richest["plan=(missing)"], richest["plan=team"], richest["plan=pro"]})

	for _, input := range []string{
		table(t, "arrow", coded, number("spend", float, spend), floorAsFloat), table(t, "csv", floor, plan, number("spend", float, spend)),
	} {
		drive.Same(t, want.Answer, drive.Fit(t, append(flags, input)...).Answer, input)
		drive.Same(t, want.Answer, predict(t, want, input).Answer, input)
	}

	page, err := os.ReadFile(filepath.Join(want.Folder, "report.html"))
	require.NoError(t, err)
	require.Regexp(t, `plan=team</bdi><b>50(\.0)?%`, string(page))
	require.Regexp(t, `spend</bdi><b>10[45],\d\d\d`, string(page))

	var total float64
	for row := range tableRows {
		total += spend(row)
	}
	mean := regexp.MustCompile(`<bdi>spend</bdi><td class="n">([\d,.]+)`).FindSubmatch(page)
	require.NotNil(t, mean)
	shown, err := strconv.ParseFloat(strings.ReplaceAll(string(mean[1]), ",", ""), 64)
	require.NoError(t, err)
	require.InEpsilon(t, total/tableRows, shown, 0.005)
}

func TestUnseenValuesAreOtherForPredictAndAssignRow(t *testing.T) {
	amount := number("spend", float, spend)
	fitted := drive.Fit(t, table(t, "parquet", words("plan", cycle("free", "pro", "n/a")), amount),
		"-k", "3", "--categorical", "plan", "--log", "spend", "--na", "n/a", "--scale", "minmax")
	require.Equal(t, []string{"", "free", "pro"}, fitted.Preprocessing.Categories[0].Values)

	plans := cycle("free", "new", "", "n/a", "pro")
	predicted := predict(t, fitted, table(t, "csv", words("plan", plans), amount))
	// The second row differs from its centroid in two indicators.
	require.InDelta(t, math.Sqrt2, predicted.Distances[1], 0.01)

	model, err := kmeans.Load(t.Context(), fitted.Folder)
	require.NoError(t, err)
	for row := range tableRows {
		cluster, distance, err := model.AssignRow(kmeans.Row{
			Numbers: map[string]float64{"spend": spend(row)}, Text: map[string]string{"plan": plans(row)},
		})
		require.NoError(t, err)
		require.EqualValues(t, predicted.Labels[row], cluster)
		require.Equal(t, predicted.Distances[row], distance)
	}
	_, distance, err := model.Assign([]float64{spend(1), 0, 0, 0, 1})
	require.NoError(t, err)
	require.Equal(t, predicted.Distances[1], distance)
	require.Contains(t, refused(t, "predict", fitted.Folder, table(t, "csv", amount)), `no column "plan"`)
}

func TestCategoriesAloneAndFromPartitions(t *testing.T) {
	folder := t.TempDir()
	weight := number("w", float, func(row int) int { return 1 + row%2 })
	write(t, folder, "region=eu/a.parquet", 20, words("plan", cycle("free", "pro")), weight)
	write(t, folder, "region=us/a.parquet", 10, words("plan", cycle("free")), weight)
	r := drive.Fit(t, folder, "-k", "1", "--categorical", "region,plan", "--weights", "w")
	require.Equal(t, []float64{30.0 / 45, 15.0 / 45, 0, 25.0 / 45, 20.0 / 45, 0}, r.Centroids)
	require.Equal(t, 202, dryRun(t, "fit", folder, "-k", "1", "--categorical", "region,plan", "--weights", "w").Dims)
}

func TestASeriesMatchesCategoriesByValue(t *testing.T) {
	series := t.TempDir()
	night := func(name string, code int, flags []string, plans ...string) *drive.Result {
		out := filepath.Join(series, name)
		input := table(t, "parquet", number("x", float, func(row int) float64 { return noise(row, 1) / 10 }), words("plan", cycle(plans...)))
		drive.Run(t, code, nil, append([]string{"fit", input, "-k", "3", "--previous", series, "-o", out}, flags...)...)
		if code != 0 {
			return nil
		}
		return drive.Read(t, store.New(store.Options{}), out)
	}
	flags := []string{"--categorical", "plan"}
	first := night("1", 0, flags, "free", "pro", "team", "team", "team", "pro", "free", "free", "free", "trial")
	// The value that sorts last goes, and one that sorts first arrives, so every indicator moves.
	second := night("2", 0, flags, "free", "pro", "team", "pro", "pro", "pro", "team", "team", "free", "basic")
	require.Equal(t, first.Labels[:3], second.Labels[:3])
	night("3", 64, nil, "free", "pro", "team")
	night("3", 65, flags, "")
}

func TestTheMostFrequentOfManyValuesAreExactOnAnyWorkers(t *testing.T) {
	rows := 60_000
	if os.Getenv("KMEANS_TEST_LONG") == "1" {
		rows = 1_500_000
	}
	// Sixty values occur twice, far apart. The other forty are the first by their bytes of those that occur once.
	value := func(row int) string {
		if row >= rows-60 {
			row = 50_000 - (rows - row)
		}
		return fmt.Sprintf("customer %07d", row)
	}
	var want []string
	for i := range 40 {
		want = append(want, value(i))
	}
	for i := range 60 {
		want = append(want, value(50_000-60+i))
	}
	whole, parts := write(t, t.TempDir(), "rows.parquet", rows, words("name", value)), t.TempDir()
	for part := range 6 {
		write(t, parts, fmt.Sprintf("%d.csv", part), rows/6, words("name", func(row int) string { return value(part*rows/6 + row) }),
			scattered("unused"))
	}
	flags := []string{"-k", "2", "--columns", "name", "--categorical", "name"}
	alone := drive.Fit(t, append(flags, whole, "--threads", "1")...)
	require.Equal(t, want, alone.Preprocessing.Categories[0].Values)

	url := rig.NATS(t).URL
	for range 2 {
		rig.Start(t, nil, rig.Binary(t), "worker", "--nats", url, "--threads", "2", "--allow", os.TempDir())
	}
	shared := drive.Fit(t, append(flags, parts, "--nats", url, "--workers", "2")...)
	require.Equal(t, alone.Columns, shared.Columns)
	drive.Same(t, alone.Answer, shared.Answer)
}

func TestTheSummarySuggestsBothFlagsUntilTheyAreGiven(t *testing.T) {
	input := write(t, t.TempDir(), "rows.parquet", 600, grouped("age"), words("plan", cycle("free", "pro")),
		words("email", strconv.Itoa), number("spend", float, func(row int) float64 { return 20 / math.Pow(noise(row, 9), 0.8) }))
	r := drive.Fit(t, input, "-k", "3", "--scale", "standard")
	require.Equal(t, 1, r.FormatVersion)
	require.Len(t, r.Notes, 2)
	require.Contains(t, r.Notes[0], `--categorical "plan"`)
	require.Contains(t, r.Notes[1], `--log "spend"`)
	require.Empty(t, drive.Fit(t, input, "-k", "3", "--scale", "standard", "--categorical", "plan", "--log", "spend").Notes)
}

func TestWhatCannotBeEncodedIsRefused(t *testing.T) {
	vector := column{"v", arrow.ListOf(float), func(row int) string { return fmt.Sprintf("[%d, 0]", row) }}
	input := table(t, "parquet", vector, words("plan", cycle("free", "pro")), withGaps(grouped("a"), "-9999"))
	for flags, mention := range map[[4]string]string{
		{"--categorical", "plan", "--seed", "1"}:  "must be the only feature",
		{"--categorical", "v", "--exclude", "a"}:  "cannot be categorical",
		{"--categorical", "plan", "--id", "plan"}: "both a feature and an id",
		{"--log", "plan", "--columns", "a"}:       "not a numeric feature",
		{"--log", "b", "--columns", "a"}:          `no column "b"`,
	} {
		command := append([]string{"fit", input, "-k", "2", "-o", t.TempDir()}, flags[:]...)
		require.Contains(t, drive.Run(t, 64, nil, command...).Stderr(), mention)
	}
	require.Contains(t, refused(t, "fit", input, "-k", "2", "--exclude", "v", "--log", "a"), "--na -9999.")
	require.Equal(t, []int{0, 1}, drive.Fit(t, input, "-k", "2", "--log", "v").Preprocessing.Log)
}
