// Package delta finds the data files and deleted rows of one version of a Delta Lake table, by replaying its log as
// PROTOCOL.md in delta-io/delta describes. It may import lake, table, store and fault.
package delta

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/store"
)

// LogFolder is the folder of a table that holds its log.
const LogFolder = "_delta_log"

// Read plans a version of the table at root. log lists its LogFolder.
func Read(ctx context.Context, st store.Reader, root string, log []store.Object, req lake.Request) (*lake.Snapshot, error) {
	segment, err := findSegment(store.Join(root, LogFolder), log, req.Snapshot)
	if err != nil {
		return nil, err
	}
	state, err := replay(ctx, st, root, segment)
	if err != nil {
		return nil, err
	}
	if state.protocol == nil || state.metadata == nil {
		return nil, errors.New("the log lacks the table's protocol or schema")
	}
	if err := state.protocol.check(); err != nil {
		return nil, err
	}
	schema, err := parseSchema(state.metadata, state.protocol)
	if err != nil {
		return nil, err
	}
	snapshot := &lake.Snapshot{Snapshot: strconv.FormatInt(segment.version, 10), Columns: schema.columns}

	var vectors []lake.StoredVector
	var previous string
	for _, key := range slices.SortedFunc(maps.Keys(state.files), compareKeys) {
		if key.location == previous {
			return nil, fmt.Errorf("the log adds %s twice, with different deletion vectors", key.location)
		}
		previous = key.location
		added, file := state.files[key], &lake.File{Location: key.location}
		file.Partition, err = schema.partitionValues(added)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Location, err)
		}
		keep, err := req.Where.Keeps(file.Location, file.Partition)
		if err != nil {
			return nil, err
		}
		if !keep {
			continue
		}
		snapshot.Files = append(snapshot.Files, file)
		if added.DeletionVector != nil {
			vectors, err = added.DeletionVector.attach(root, file, vectors)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file.Location, err)
			}
		}
	}
	return snapshot, lake.ReadVectors(ctx, st, vectors)
}

// partitionValues gives a file's partition values their types. The log writes a null as null or as empty text.
func (s *schema) partitionValues(added *fileAction) ([]lake.PartitionValue, error) {
	values := make([]lake.PartitionValue, len(s.partitions))
	for i, partition := range s.partitions {
		text := added.PartitionValues[partition.physicalName]
		values[i] = lake.PartitionValue{Column: partition.column, Null: text == ""}
		if text == "" {
			continue
		}
		if arrow.TypeEqual(partition.column.Type, arrow.BinaryTypes.Binary) {
			text = base64.StdEncoding.EncodeToString([]byte(text))
		}
		var err error
		values[i].Value, err = lake.NewValue(partition.column, text)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// locate resolves a path from the log, which is a URI that may be relative to a folder.
func locate(folder, uri string) (string, error) {
	path, err := url.PathUnescape(uri)
	if err != nil {
		return "", fmt.Errorf("the log has the malformed path %q", uri)
	}
	if lake.IsAbsolute(uri) {
		return lake.Locate(folder, path)
	}
	return store.Join(folder, path), nil
}
