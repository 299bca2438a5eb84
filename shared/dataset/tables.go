package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kmeans/kmeans/shared/dataset/delta"
	"github.com/kmeans/kmeans/shared/dataset/iceberg"
	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// maxDeletedBytes bounds the encoded sets of a table's deleted rows, which every worker receives in the plan.
	maxDeletedBytes = 256 << 20
	// minFilesToList is the number of a table's files in one S3 folder from which listing it beats asking for each.
	minFilesToList = 8
)

// tableSource is a table that an INPUT names.
type tableSource struct {
	format TableFormat
	// read plans one of its snapshots.
	read func(context.Context, lake.Request) (*lake.Snapshot, error)
}

// tableInFolder returns the table whose log lies in a folder, or nil if there is none that can be read.
// A table that has both kinds of log is a Delta table, since its Iceberg metadata is derived and may lag.
func tableInFolder(ctx context.Context, st store.Reader, folder string) (*tableSource, error) {
	logs, err := lake.Map(ctx, []string{delta.LogFolder, iceberg.MetadataFolder}, func(ctx context.Context, name string) ([]store.Object, error) {
		return st.List(ctx, store.Join(folder, name))
	})
	if err != nil {
		return nil, err
	}
	deltaLog := logs[0]
	icebergLog := slices.DeleteFunc(logs[1], func(object store.Object) bool {
		return !iceberg.IsMetadataFile(object.Location) || parent(parent(object.Location)) != folder
	})
	switch {
	case len(deltaLog) > 0:
		return &tableSource{Delta, func(ctx context.Context, req lake.Request) (*lake.Snapshot, error) {
			return delta.Read(ctx, st, folder, deltaLog, req)
		}}, nil
	case len(icebergLog) > 0:
		return icebergTable(st, func(ctx context.Context) (*iceberg.Table, error) { return iceberg.LoadNewest(ctx, st, icebergLog) }), nil
	}
	return nil, nil
}

func icebergTable(st store.Reader, load func(context.Context) (*iceberg.Table, error)) *tableSource {
	return &tableSource{Iceberg, func(ctx context.Context, req lake.Request) (*lake.Snapshot, error) {
		table, err := load(ctx)
		if err != nil {
			return nil, err
		}
		return table.Read(ctx, st, req)
	}}
}

// addTable takes the files of one snapshot of a table as input, unless the table was taken before.
func (e *expansion) addTable(ctx context.Context, input string, source *tableSource) error {
	name, err := e.tables.nameOf(input)
	if err != nil {
		return err
	}
	if _, taken := e.pin.find(name); taken {
		return nil
	}
	if e.tables.Snapshot != "" && len(e.pin.Tables) > 0 {
		return fault.Usage.Errorf("--snapshot applies to one table, and %s is a second", input)
	}
	earlier, err := e.tables.pinned()
	if err != nil {
		return err
	}
	request := lake.Request{Snapshot: e.tables.Snapshot, Where: e.where}
	if pinned, isPinned := earlier.find(name); isPinned {
		request.Version = pinned.Version
	}
	snapshot, err := source.read(ctx, request)
	if err == nil {
		err = e.addSnapshot(ctx, input, name, snapshot)
	}
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fault.Data.Errorf("%s table %s: %w", source.format.Title(), input, err)
	}
	e.pin.Tables = append(e.pin.Tables, Table{name, source.format, snapshot.Version})
	return nil
}

// addSnapshot adds a snapshot's files in the order of their paths, which does not depend on how the log was written.
func (e *expansion) addSnapshot(ctx context.Context, input string, name TableName, snapshot *lake.Snapshot) error {
	slices.SortStableFunc(snapshot.Files, func(a, b *lake.File) int { return strings.Compare(a.Location, b.Location) })
	objects, err := statFiles(ctx, e.st, snapshot.Files)
	if err != nil {
		return err
	}
	schema := newTableSchema(snapshot)
	var deletedBytes int64
	for i, planned := range snapshot.Files {
		file := File{Object: objects[i], Name: planned.Location, inTable: &tableFile{schema, planned.Partition}}
		if store.Within(name.Location, planned.Location) {
			file.Name = strings.TrimSuffix(input, "/") + "/" + store.Below(name.Location, planned.Location)
		}
		if planned.Deleted != nil {
			file.Live = &lake.LiveRows{Deleted: planned.Deleted}
			deletedBytes += planned.Deleted.Bytes()
		}
		e.files = append(e.files, file)
	}
	if deletedBytes > maxDeletedBytes {
		return fmt.Errorf("its deleted rows take %s to list, and the limit is %s: compact the table, or choose partitions with --where",
			humanize.IBytes(uint64(deletedBytes)), humanize.IBytes(maxDeletedBytes))
	}
	return nil
}

// statFiles finds the sizes and ETags of a table's files, in few requests.
func statFiles(ctx context.Context, st store.Reader, files []*lake.File) ([]store.Object, error) {
	filesIn := map[string]int{}
	for _, file := range files {
		filesIn[parent(file.Location)]++
	}
	maps.DeleteFunc(filesIn, func(folder string, count int) bool { return count < minFilesToList || !store.IsS3(folder) })
	listings, err := lake.Map(ctx, slices.Collect(maps.Keys(filesIn)), st.List)
	// The right to read some files need not extend to listing their folder.
	if err != nil && fault.KindOf(err) != fault.Usage {
		return nil, err
	}
	listed := map[string]store.Object{}
	for _, object := range slices.Concat(listings...) {
		listed[object.Location] = object
	}
	return lake.Map(ctx, files, func(ctx context.Context, file *lake.File) (store.Object, error) {
		if object, found := listed[file.Location]; found {
			return object, nil
		}
		return lake.Stat(ctx, st, file.Location)
	})
}
