package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// applyPositionDeletes applies the deletes that name rows by their file and number: deletion vectors, and the Parquet
// files that came before them. Either applies to data from its own commit or an earlier one.
func (p *planner) applyPositionDeletes(ctx context.Context, data []dataFile, deletes []*entry) error {
	byPath, partitions := map[string][]dataFile{}, map[partitionKey]bool{}
	for _, d := range data {
		byPath[d.File.Path], partitions[d.partition] = append(byPath[d.File.Path], d), true
	}
	var vectors []lake.StoredVector
	var lists []*entry
	hasVector := map[*lake.File]bool{}
	for _, e := range deletes {
		targets := byPath[e.File.Target]
		switch {
		case e.File.Content != positionDeletes:
		case strings.EqualFold(e.File.Format, "puffin"):
			location, err := p.locate(e.File.Path)
			if err != nil {
				return err
			}
			if e.File.Target == "" {
				return fmt.Errorf("a deletion vector in %s names no data file", location)
			}
			for _, target := range targets {
				if target.sequence > e.sequence {
					continue
				}
				if hasVector[target.file] {
					return fmt.Errorf("%s has more than one deletion vector", target.file.Location)
				}
				hasVector[target.file] = true
				vectors = append(vectors, lake.StoredVector{Target: target.file, Location: location, Offset: e.File.Offset, Rows: e.File.Rows})
			}
		case len(targets) > 0, e.File.Target == "" && partitions[e.partition]:
			lists = append(lists, e)
		}
	}
	if err := lake.ReadVectors(ctx, p.st, vectors); err != nil {
		return err
	}

	var mutex sync.Mutex
	return lake.ForEach(ctx, lists, func(ctx context.Context, e *entry) error {
		rowsByPath, err := p.readPositions(ctx, e)
		mutex.Lock()
		defer mutex.Unlock()
		for path, rows := range rowsByPath {
			for _, target := range byPath[path] {
				// A deletion vector replaces all earlier position deletes of its file.
				if target.sequence <= e.sequence && !hasVector[target.file] {
					target.deleted().AddAll(rows)
				}
			}
		}
		return err
	})
}

// deleted returns the file's deleted rows, to be added to.
func (d dataFile) deleted() *lake.RowSet {
	if d.file.Deleted == nil {
		d.file.Deleted = &lake.RowSet{}
	}
	return d.file.Deleted
}

// readPositions reads a position delete file, and returns its rows by the path of their data file.
func (p *planner) readPositions(ctx context.Context, e *entry) (map[string]*lake.RowSet, error) {
	if err := e.requireParquet(); err != nil {
		return nil, err
	}
	location, err := p.locate(e.File.Path)
	if err != nil {
		return nil, err
	}
	choose := func(stored []table.Column) (chosen []table.Column, _ error) {
		for _, name := range []string{"file_path", "pos"} {
			at := slices.IndexFunc(stored, func(c table.Column) bool { return c.Name == name })
			if at < 0 {
				return nil, fmt.Errorf("the position deletes lack the column %q", name)
			}
			chosen = append(chosen, stored[at])
		}
		return chosen, nil
	}
	rowsByPath := map[string]*lake.RowSet{}
	err = lake.ScanParquet(ctx, p.st, location, choose, func(columns []arrow.Array, rows int) error {
		paths, positions := columns[0].(*array.String), columns[1].(*array.Int64)
		if paths.NullN() > 0 || positions.NullN() > 0 {
			return errors.New("a position delete is null")
		}
		var set *lake.RowSet
		for row := range rows {
			path := paths.Value(row)
			if row == 0 || path != paths.Value(row-1) {
				set = rowsByPath[path]
			}
			if set == nil {
				set = &lake.RowSet{}
				rowsByPath[strings.Clone(path)] = set
			}
			set.Add(positions.Value(row))
		}
		return nil
	})
	return rowsByPath, err
}
