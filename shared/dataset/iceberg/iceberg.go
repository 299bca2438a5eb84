// Package iceberg finds the data files and deleted rows of one snapshot of an Apache Iceberg table, as versions 1 to 3
// of the Iceberg table specification describe. It may import lake, table, store and fault.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/store"
)

// Table is a table's metadata, as it was when the table was loaded.
type Table struct {
	metadata
	// root is where the table's folder is now. It differs from the metadata's Location if the folder was copied.
	root string
}

// planner holds what the steps of planning one snapshot share.
type planner struct {
	*Table
	st store.Reader
	// columns is the schema that is read. byID also has the columns of other schemas, which deletes may refer to.
	columns []lake.Column
	byID    map[int32]*lake.Column
	// isCopy is set if the paths in the metadata are to be looked for under root.
	isCopy bool
}

// dataFile is a live data file.
type dataFile struct {
	*entry
	file *lake.File
}

// Read plans a snapshot.
func (t *Table) Read(ctx context.Context, st store.Reader, req lake.Request) (*lake.Snapshot, error) {
	snapshot, schemaID, err := t.choose(req.Version)
	if err != nil {
		return nil, err
	}
	p := &planner{Table: t, st: st}
	if err := p.readSchemas(schemaID); err != nil {
		return nil, err
	}
	if err := p.detectCopy(ctx, snapshot); err != nil {
		return nil, err
	}
	entries, err := p.readEntries(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	result := &lake.Snapshot{Snapshot: snapshot.ID.String(), Schema: &schemaID, Columns: p.columns}
	var data []dataFile
	var deletes []*entry
	for _, e := range entries {
		if e.File.Content != dataContent {
			deletes = append(deletes, e)
			continue
		}
		file, err := p.dataFile(e)
		if err != nil {
			return nil, err
		}
		keep, err := req.Where.Keeps(file.Location, file.Partition)
		if err != nil {
			return nil, err
		}
		if !keep {
			continue
		}
		if err := e.requireParquet(); err != nil {
			return nil, err
		}
		data, result.Files = append(data, dataFile{e, file}), append(result.Files, file)
	}
	if err := p.applyPositionDeletes(ctx, data, deletes); err != nil {
		return nil, err
	}
	return result, p.applyEqualityDeletes(ctx, data, deletes)
}

// dataFile describes the file of an entry. Only the identity transform gives a column's own value.
func (p *planner) dataFile(e *entry) (*lake.File, error) {
	location, err := p.locate(e.File.Path)
	if err != nil {
		return nil, err
	}
	file := &lake.File{Location: location}
	for i, field := range e.spec.Fields {
		column := p.byID[field.SourceID]
		if field.Transform != "identity" || column == nil {
			continue
		}
		value, err := partitionValue(column, e.File.Partition[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", location, err)
		}
		file.Partition = append(file.Partition, lake.PartitionValue{Column: column, Value: value})
	}
	return file, nil
}

// detectCopy finds out whether the table's folder was copied or moved. Iceberg's paths are absolute, so they then
// still lead to the original, which may be gone or may have changed.
func (p *planner) detectCopy(ctx context.Context, chosen *snapshot) error {
	recorded, _ := lake.Locate("", p.Location)
	if recorded == p.root {
		return nil
	}
	// The last snapshot shows a copy even if the files of the chosen one have been removed from it.
	for _, s := range []*snapshot{chosen, &p.Snapshots[len(p.Snapshots)-1]} {
		first := s.ManifestList
		if first == "" && len(s.Manifests) > 0 {
			first = s.Manifests[0]
		}
		inner, isInside := p.below(first)
		if !isInside {
			continue
		}
		_, err := p.st.Stat(ctx, store.Join(p.root, inner))
		if !errors.Is(err, store.ErrNotFound) {
			p.isCopy = true
			return err
		}
	}
	return nil
}

// below gives a path relative to the location that the metadata records.
func (p *planner) below(path string) (inner string, isInside bool) {
	return strings.CutPrefix(path, strings.TrimSuffix(p.Location, "/")+"/")
}

// locate turns a path from the metadata into a location.
func (p *planner) locate(path string) (string, error) {
	if inner, isInside := p.below(path); isInside && p.isCopy {
		return store.Join(p.root, inner), nil
	}
	return lake.Locate(p.root, path)
}
