package dataset_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

func where(conditions ...string) dataset.Options {
	return dataset.Options{Tables: dataset.TableOptions{Where: conditions}}
}

var hiveFolders = files{
	"data/day=2026-12-31/hour=9/kind=a%20b/1.csv":                 oneRow,
	"data/day=2027-01-01/hour=10/kind=c/2.csv":                    oneRow,
	"data/day=2027-01-02/hour=9007199254740993/kind=7/3.csv":      oneRow,
	"data/day=__HIVE_DEFAULT_PARTITION__/hour=-1/kind=a<=b/4.csv": oneRow,
}

func TestWhereComparesFoldersByType(t *testing.T) {
	enter(t, hiveFolders)
	for conditions, want := range map[string]string{
		"day>=2027-01-01":              "23",
		"DAY < '2027-01-01 12:00:00'":  "12",
		"day!=2027-01-01":              "13",
		"hour>9":                       "23",
		"hour<=9.5":                    "14",
		"hour==010":                    "2",
		"hour>9007199254740992":        "3",
		"kind=a b":                     "1",
		`kind="a<=b"`:                  "4",
		"kind<>c":                      "134",
		"day>2026-12-31;hour<100":      "2",
		"day>=today-3d;day<today + 0d": "12",
	} {
		opts := where(strings.Split(conditions, ";")...)
		opts.Tables.Pinned = func() (dataset.Pin, error) { return dataset.Pin{Today: "2027-01-02"}, nil }
		var kept string
		for _, name := range fileNames(open(t, local, opts, "data")) {
			kept += path.Base(name)[:1]
		}
		require.Equal(t, want, kept, conditions)
	}
}

func TestWhereRefusesWhatItCannotDecide(t *testing.T) {
	enter(t, hiveFolders)
	for condition, cause := range map[string]string{
		"x>0":                  `"x" is not a plain partition column`,
		"day>=2027-13-01":      "cannot be compared",
		"hour>noon":            "cannot be compared",
		"hour=today":           "cannot be compared",
		"day>=today-1w":        "a number of days",
		"day":                  "write a column",
		"=3":                   "write a column",
		"hour>1 and hour < 10": "a --where of its own",
	} {
		requireFault(t, failure(t, where(condition), "data"), fault.Usage, condition, cause)
	}
	requireFault(t, failure(t, where("hour=11"), "data"), fault.Data, "no rows of data pass --where")
	requireFault(t, failure(t, dataset.Options{Tables: dataset.TableOptions{Snapshot: "1"}}, "data"), fault.Usage, "--snapshot needs")
}

func TestTodayIsRecordedOnlyIfItIsUsed(t *testing.T) {
	enter(t, hiveFolders)
	require.True(t, open(t, local, where("hour>0"), "data").Pin.IsEmpty())
	before := time.Now().UTC().Format(time.DateOnly)
	today := open(t, local, where("day>today-99999d"), "data").Pin.Today
	require.Contains(t, []string{before, time.Now().UTC().Format(time.DateOnly)}, today)
}
