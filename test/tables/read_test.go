package tables

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestEverySnapshotReadsAsItsLibraryReadsIt(t *testing.T) {
	for _, table := range tableNames {
		for _, s := range history(t, table) {
			t.Run(table+"@"+s.ID, func(t *testing.T) { s.fit(t, nil, filepath.Join(warehouse, table), "--snapshot", s.ID) })
		}
	}
}

func TestTablesAreReadFromS3(t *testing.T) {
	bucket := rig.S3(t)
	upload(t, warehouse, bucket.Store(), bucket.URL)
	for _, table := range tableNames {
		got := newest(t, table).fit(t, bucket.Env, bucket.URL+"/"+table)
		require.Equal(t, bucket.URL+"/"+table, got.Tables[0].Location)
	}
}

func TestWhereComparesPartitionsByType(t *testing.T) {
	for _, format := range []string{"delta", "iceberg"} {
		typed, visits := format+"/typed", format+"/visits"
		// As text, 10 would come before 9.
		for _, condition := range []string{"hour>9", "price>=9.5", "flag=false"} {
			newest(t, typed).only("id", "2").fit(t, nil, filepath.Join(warehouse, typed), "--where", condition)
		}
		want := newest(t, visits).only("day", "2027-01-01").only("region", "a b/c%")
		want.fit(t, nil, filepath.Join(warehouse, visits), "--where", "day<2027-01-02", "--where", "region=a b/c%")

		refusal := drive.Run(t, 64, nil, want.fitArgs(filepath.Join(warehouse, visits), t.TempDir(), "--where", "id>3")...)
		require.Contains(t, refusal.Stderr(), `"id" is not a plain partition column`)
	}
}

func TestPredictTakesNeitherSnapshotNorWhereFromTheFit(t *testing.T) {
	input, snapshots := filepath.Join(warehouse, "delta/visits"), history(t, "delta/visits")
	fitted, err := kmeans.Fit(t.Context(), kmeans.FitOptions{
		Inputs: []string{input}, Output: t.TempDir(), K: 1, Columns: []string{"x"}, Keep: []string{"*"},
		Snapshot: "1", Where: []string{"region=north"},
	})
	require.NoError(t, err)
	snapshots[1].only("region", "north").requireFitIn(t, fitted.Path)

	labelled, err := kmeans.Predict(t.Context(), kmeans.PredictOptions{Model: fitted.Path, Inputs: []string{input}, Output: t.TempDir()})
	require.NoError(t, err)
	snapshots[4].requireRowsIn(t, labelled.Path)

	out := t.TempDir()
	printed := drive.Run(t, 0, nil, "predict", fitted.Path, input, "-o", out, "--snapshot", "2", "--where", "day=2027-01-02")
	snapshots[2].only("day", "2027-01-02").requireRowsIn(t, out)
	require.Contains(t, printed.Stdout(), "at Delta version 2")
}

func TestADryRunShowsTheSnapshot(t *testing.T) {
	printed := drive.Run(t, 0, nil, "fit", filepath.Join(warehouse, "iceberg/typed"), "-k", "1", "--dry-run")
	require.Contains(t, printed.Stdout(), "at Iceberg snapshot "+history(t, "iceberg/typed")[0].ID)
}
