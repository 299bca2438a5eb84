package dataset_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

const (
	oneRow = "x\n1\n"
	model  = `{"format_version": 1, "k": 2}`
)

func TestInputsLeadToTheSameFilesLocallyAndOnS3(t *testing.T) {
	part := asParquet(t, col("x", f64, "[1]"))
	tree := files{
		"data/b.csv": oneRow, "data/a/000000_0": part, "data/_day=1/c.arrow": asArrow(t, col("x", i32, "[1]")),
		"data/_SUCCESS": "{}", "data/_metadata": part, "data/.b.csv.crc": "crc", "data/_temporary/0/p.parquet": part,
		"data/a_$folder$": "", "data/none.parquet": asParquet(t, col("other", text, "[]")), "data/README.md": "# Data",
		"data/_raw/r.csv": oneRow, "data2/z.csv": oneRow,
		"odd/a b%20+#é.csv": oneRow, "odd/[x].csv": oneRow, "odd/x.csv": oneRow,
		"runs/in.csv": oneRow, "runs/1/model.json": model, "runs/1/centroids.parquet": part, "runs/1/report.html": "<p>",
		"runs/1/assignments/part-00000.parquet": part,
		"runs/2/_kmeans/claim":                  "{}", "runs/2/assignments/part-00000.parquet": part,
	}
	enter(t, tree)
	bucket := rig.S3(t)
	st := bucket.Store()
	for name, contents := range tree {
		_, err := st.Put(t.Context(), store.Join(bucket.URL, name), func(w io.Writer) error {
			_, err := io.WriteString(w, contents)
			return err
		})
		require.NoError(t, err)
	}
	all := []string{"data/_day=1/c.arrow", "data/a/000000_0", "data/b.csv"}
	parts := []string{"runs/1/assignments/part-00000.parquet", "runs/2/assignments/part-00000.parquet"}
	for _, c := range []struct{ inputs, want []string }{
		{[]string{"data"}, all},
		{[]string{"data/"}, all},
		{[]string{"data/*"}, all},
		{[]string{"data/b.csv", "data", "data/_metadata"}, []string{all[2], all[0], all[1]}},
		{[]string{"data*/**/*.csv"}, []string{"data/b.csv", "data2/z.csv"}},
		{[]string{"data/_r*/*.csv"}, []string{"data/_raw/r.csv"}},
		{[]string{"odd/a b%20+#é.csv", "odd/[x].csv"}, []string{"odd/a b%20+#é.csv", "odd/[x].csv"}},
		{[]string{"odd/[xy].csv"}, []string{"odd/x.csv"}},
		{[]string{"runs"}, []string{"runs/in.csv"}},
		{[]string{"runs/**/*.{csv,parquet}"}, []string{"runs/in.csv"}},
		{[]string{"runs/1/assignments", "runs/1/centroids.parquet"}, []string{parts[0], "runs/1/centroids.parquet"}},
		{[]string{"runs/*/assignments"}, parts},
	} {
		for _, prefix := range []string{"", bucket.URL + "/"} {
			prefixed := func(names []string) (out []string) {
				for _, name := range names {
					out = append(out, prefix+name)
				}
				return out
			}
			plan := open(t, st, dataset.Options{}, prefixed(c.inputs)...)
			require.Equal(t, prefixed(c.want), fileNames(plan), "%s%v", prefix, c.inputs)
			require.Len(t, readAll(t, st, plan), len(c.want))
		}
	}
	require.Equal(t, []string{"data/README.md"}, open(t, st, dataset.Options{}, "data").PassedOver)
	requireFault(t, failure(t, dataset.Options{}, "runs/1"), fault.Data, "kmeans result")
	requireFault(t, failure(t, dataset.Options{}, "data", "dat"), fault.Usage, "dat", "not found")
	requireFault(t, failure(t, dataset.Options{}, "data/*.tsv"), fault.Usage, "*.tsv")
	requireFault(t, failure(t, dataset.Options{}, "data/none.parquet"), fault.Data, "no rows")
}

func TestAFileCountsOnceUnderAnyName(t *testing.T) {
	enter(t, files{"data/a.csv": oneRow})
	require.NoError(t, os.Symlink("data", "link"))
	require.NoError(t, os.Symlink("a.csv", "data/b.csv"))
	plan := open(t, local, dataset.Options{}, "./data/a.csv", "link", "data/../data/*.csv", "data")
	require.Equal(t, []string{"./data/a.csv"}, fileNames(plan))
}

func TestOutputsAreNotReadAndInputsNotReplaced(t *testing.T) {
	enter(t, files{
		"data/a.csv": oneRow, "data/out/model.json": model, "data/out/assignments/part-00000.csv": oneRow,
		"data/out/assignments/cluster=7/part-00000.csv": oneRow, "data/out/assignments/part-00001_000001.csv": oneRow,
		"data/out/clusters.parquet": oneRow, "mine/centroids.csv": oneRow, "mine/b.csv": oneRow,
	})
	require.NoError(t, os.Symlink("data/out", "alias"))
	for _, out := range []string{"data/out", "alias", "data", "."} {
		require.Equal(t, []string{"data/a.csv"}, fileNames(open(t, local, dataset.Options{Out: out}, "data")))
	}
	for input, out := range map[string]string{"data/out/assignments": "alias", "mine": "mine", "mine/centroids.csv": "mine"} {
		requireFault(t, failure(t, dataset.Options{Out: out}, input), fault.Usage, "would be replaced")
	}
}

func TestTheFilesOfATableAreNotReadAsPlainOnes(t *testing.T) {
	for kind, log := range map[string]string{
		"Delta": "_delta_log/0.json", "Hudi": ".hoodie/hoodie.properties", "Iceberg": "metadata/v1.metadata.json",
	} {
		part := "lake/t/day=1"
		if kind == "Iceberg" {
			part = "lake/t/data/day=1"
		}
		enter(t, files{"lake/t/" + log: "{}", part + "/a.csv": oneRow, part + "/b.csv": oneRow, "lake/plain/a.csv": oneRow})
		for _, inputs := range [][]string{{"lake"}, {"lake/t/*"}, {"lake/**/*.csv"}, {part}, {part + "/a.csv", part + "/b.csv"}} {
			requireFault(t, failure(t, dataset.Options{}, inputs...), fault.Data, kind, "deleted and replaced rows")
		}
		if kind == "Hudi" {
			requireFault(t, failure(t, dataset.Options{}, "lake/t"), fault.Data, "Hudi", "export")
		}
		require.NoError(t, failure(t, dataset.Options{}, part+"/a.csv"))
		require.NoError(t, failure(t, dataset.Options{}, "lake/p*"))
	}
}

func TestUnreadableFilesAreNamed(t *testing.T) {
	x := col("x", f64, "[1, 2, 3]")
	parquet, arrow := asParquet(t, x), asArrow(t, x)
	for name, contents := range map[string]string{
		"cut": parquet[:len(parquet)-9], "cut.arrow": arrow[:len(arrow)-9], "text.parquet": oneRow,
		"rows.jsonl": `{"x": 1}`, "book.xlsx": "PK\x03\x04", "old.feather": "FEA1\x00\x00\x00\x00FEA1",
	} {
		enter(t, files{"data/a.csv": oneRow, "data/" + name: contents})
		requireFault(t, failure(t, dataset.Options{}, "data"), fault.Data, "data/"+name)
	}
	enter(t, files{"a.csv": "PAR1,ARROW1\n1,2\n"})
	require.Equal(t, []float64{1, 2}, readAll(t, local, open(t, local, dataset.Options{}, "a.csv")))
}

func TestAReplacedFileIsNotRead(t *testing.T) {
	enter(t, files{"a.csv": oneRow})
	plan := open(t, local, dataset.Options{}, "a.csv")
	require.NoError(t, os.WriteFile("a.csv", []byte("x\n22\n"), 0o600))
	_, err := collect(t, local, plan, 10)
	requireFault(t, err, fault.Data, "a.csv", "changed")
}
