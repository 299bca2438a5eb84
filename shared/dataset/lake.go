package dataset

import (
	"context"
	"path"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/delta"
	"github.com/kmeans/kmeans/shared/dataset/iceberg"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// TableFormat is a kind of table whose log says which of its files and rows are current.
type TableFormat string

// The kinds of table. Hudi is only recognised, so that it can be refused.
const (
	Delta   TableFormat = "delta"
	Iceberg TableFormat = "iceberg"
	Hudi    TableFormat = "hudi"
)

// Title is the format's name in a sentence.
func (f TableFormat) Title() string {
	return map[TableFormat]string{Delta: "Delta", Iceberg: "Iceberg", Hudi: "Hudi"}[f]
}

// logFolders are where Delta Lake, Hudi and Iceberg record which of a table's files are current.
var logFolders = []string{delta.LogFolder, ".hoodie", iceberg.MetadataFolder}

// aboveData gives the folder that would be a table's if this one held some of its files. It lies above
// the partitions, and above Iceberg's data folder.
func aboveData(folder string) string {
	for strings.Contains(path.Base(folder), "=") && parent(folder) != folder {
		folder = parent(folder)
	}
	if path.Base(folder) == "data" {
		return parent(folder)
	}
	return folder
}

// parent gives the folder above an absolute location. A bucket is its own parent.
func parent(location string) string {
	folder, _ := path.Split(location)
	switch folder {
	case "s3://":
		return location
	case "/":
		return folder
	}
	return strings.TrimSuffix(folder, "/")
}

// checkTable refuses a folder that has a table's log. It is for folders outside any listing, and looks once.
func (e *expansion) checkTable(ctx context.Context, folder string) error {
	if e.checked[folder] {
		return nil
	}
	e.checked[folder] = true
	for _, log := range logFolders {
		// The right to read some files need not extend to the folders around them.
		objects, _ := e.st.List(ctx, store.Join(folder, log))
		for _, object := range objects {
			if kind, inner := tableLog(store.Below(folder, object.Location)); kind != "" && inner == "" {
				return refuseTable(folder, kind)
			}
		}
	}
	return ctx.Err()
}

// tableLog says of which kind of table the file is part of the log, if any, and gives that table's folder.
func tableLog(name string) (kind TableFormat, folder string) {
	rooted := "/" + name
	if at := strings.Index(rooted, "/_delta_log/"); at >= 0 {
		return Delta, name[:at]
	}
	if at := strings.Index(rooted, "/.hoodie/"); at >= 0 {
		return Hudi, name[:at]
	}
	if at := strings.LastIndex(rooted, "/metadata/"); at >= 0 && strings.Contains(rooted[at:], ".metadata.json") {
		return Iceberg, name[:at]
	}
	return "", ""
}

// refuseTable is the error for reading a table's files as if they were plain ones.
func refuseTable(folder string, format TableFormat) error {
	advice := "name the table's own folder as INPUT, and choose partitions with --where"
	if format == Hudi {
		advice = "export its current rows to plain Parquet, in Spark with spark.table(NAME).write.parquet(FOLDER), and cluster that"
	}
	return fault.Data.Errorf("%s holds a table in %s format, whose files include deleted and replaced rows: %s", folder, format.Title(), advice)
}
