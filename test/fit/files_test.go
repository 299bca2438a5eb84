package fit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestADamagedFileLeavesNoResult(t *testing.T) {
	t.Parallel()
	whole := read(t, table(t, 2, blobs(seeded(t), 5000, 2, 3, 5)...))
	for _, damaged := range []string{whole[:len(whole)/2], whole[:4] + strings.Repeat("\xff", 200) + whole[204:]} {
		folder := t.TempDir()
		write(t, filepath.Join(folder, "a.parquet"), whole)
		write(t, filepath.Join(folder, "b.parquet"), damaged)
		refused(t, 65, `b\.parquet`, "-k 2", folder)
	}
}

// The coordinator has listed the input by the time that it waits for a worker.
func TestAFileReplacedDuringTheRun(t *testing.T) {
	t.Parallel()
	server, root := rig.NATS(t), t.TempDir()
	input, out := write(t, filepath.Join(root, "rows.csv"), "x\n1\n2\n"), filepath.Join(root, "out")
	coordinator := rig.Start(t, nil, rig.Binary(t), "fit", input, "-k", "1", "-o", out, "--nats", server.URL)
	coordinator.AwaitStderr("name=connect")
	require.NoError(t, os.Rename(write(t, input+".new", "x\n3\n4\n"), input))
	rig.Start(t, nil, rig.Binary(t), "worker", "--nats", server.URL, "--allow", root)
	require.Equal(t, 65, coordinator.Wait(), coordinator.Stderr())
	require.Contains(t, coordinator.Stderr(), "rows.csv")
	require.NoFileExists(t, filepath.Join(out, "model.json"))
}

func TestInputAndOutputMayOverlap(t *testing.T) {
	t.Parallel()
	const content = "x\n1\n2\n6\n"
	for _, c := range []struct{ input, out string }{{".", "out"}, {"in", "."}, {".", "."}} {
		root := t.TempDir()
		file, out := write(t, filepath.Join(root, "in", "rows.csv"), content), filepath.Join(root, c.out)
		for _, k := range []string{"2", "1"} {
			drive.Run(t, 0, nil, "fit", filepath.Join(root, c.input), file, "-o", out, "-k", k, "--overwrite")
		}
		require.Equal(t, []int64{3}, drive.Read(t, local, out).Sizes, c)
		require.Equal(t, content, read(t, file))
	}
	root := t.TempDir()
	file := write(t, filepath.Join(root, "centroids.csv"), content)
	drive.Run(t, 64, nil, "fit", file, "-o", root, "-k", "1", "--format", "csv", "--overwrite")
	require.Equal(t, content, read(t, file))
}

func TestInputColumnsNamedLikeOurs(t *testing.T) {
	t.Parallel()
	input := text(t, "cluster,distance\n100,7\n200,9\n200,9\n")
	r := fit(t, "-k 2 --columns cluster,distance --keep *", input)
	require.Equal(t, []int32{1, 0, 0}, r.Labels)
	require.Equal(t, []string{"100", "200", "200"}, drive.Column(t, r, "input_cluster", ""))
	require.Equal(t, []string{"7", "9", "9"}, drive.Column(t, r, "input_distance", ""))

	for _, format := range []string{"parquet", "csv"} {
		out := t.TempDir()
		drive.Run(t, 0, nil, "fit", input, "-k", "2", "--columns", "cluster,distance", "-o", out, "--format", format)
		again := fit(t, "-k 2 --columns cluster,distance --init", filepath.Join(out, "centroids."+format), input)
		require.Zero(t, again.History[0].Shift, "the start was not the earlier centroids")
	}
	require.Equal(t, []float64{100, 7, 200, 9}, fit(t, "-k 2 --columns cluster,distance --init", text(t, "cluster,distance\n90,7\n190,9\n"), input).Centroids)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	input := text(t, "id,<script>alert(1)</script>,y\x1b[2J,note\n0001,1,2,=1+1\n0002,5,1,plain\n")
	process := drive.Run(t, 0, nil, "fit", input, "-k", "2", "-o", out, "--format", "csv", "--keep", "note")
	require.NotContains(t, process.Stdout(), "\x1b")
	require.NotContains(t, read(t, out, "report.html"), "<script>alert")
	require.Contains(t, read(t, out, "assignments", "part-00000.csv"), ",0001,'=1+1")
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	t.Parallel()
	const original = "id,height,mass\n1,1.5,60\n2,1.75,82.5\n3,1.62,58\n4,1.9,91\n"
	want := fit(t, "-k 2", text(t, original))
	for name, content := range map[string]string{
		"semicolons":      strings.NewReplacer(",", ";", ".", ",").Replace(original),
		"tabs":            strings.ReplaceAll(original, ",", "\t"),
		"mark and CRLF":   "\ufeff" + strings.ReplaceAll(original, "\n", "\r\n"),
		"title rows":      "Patients,,\nExported today,,\n,,\n" + original,
		"empty rows":      strings.Replace(original, "\n3", "\n\n,,\n3", 1) + ",,\n\n",
		"capital letters": strings.ToUpper(original),
	} {
		drive.Same(t, want.Answer, fit(t, "-k 2", text(t, content)).Answer, name)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	small := text(t, "x\n1\n")
	refused(t, 64, "limit of 1048576 clusters", "-k 1048577", small)
	refused(t, 64, "limit of 1000 values", "-k 1..2000", small)
	refused(t, 65, "limit is 65536", "-k 1", text(t, asCSV(drive.Names(65_537), make([]float64, 65_537))))
	refused(t, 65, `rows\.csv.*longer than`, "-k 1", text(t, "x,y\n1,2\n3,"+strings.Repeat("a", 17<<20)))
}
