package dataset

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// tableSchema is the columns of a table's snapshot.
type tableSchema struct {
	columns []lake.Column
	// partitionsAll marks the columns by which every file is partitioned. An Iceberg table may change its partitioning,
	// and a column that only some files are partitioned by is an ordinary one.
	partitionsAll map[*lake.Column]bool
}

// tableFile is what a table's log says about the columns of one of its files.
type tableFile struct {
	*tableSchema
	partition []lake.PartitionValue
}

func newTableSchema(snapshot *lake.Snapshot) *tableSchema {
	files := map[*lake.Column]int{}
	for _, file := range snapshot.Files {
		for _, value := range file.Partition {
			files[value.Column]++
		}
	}
	s := &tableSchema{columns: snapshot.Columns, partitionsAll: map[*lake.Column]bool{}}
	for column, count := range files {
		s.partitionsAll[column] = count >= len(snapshot.Files)
	}
	return s
}

// schemaOf gives the columns that a file has in the input, given those that it stores.
func (f *File) schemaOf(stored []table.Column) (*schema, error) {
	if f.inTable == nil {
		return f.withPartitions(stored), nil
	}
	if f.Format != Parquet {
		return nil, f.blame(errors.New("it is a data file of a table, but is not Parquet"))
	}
	return f.project(stored)
}

// project gives a file of a table the table's columns, in the table's order and under their current names.
// A stored column that the table has dropped is left out.
func (f *File) project(stored []table.Column) (*schema, error) {
	t := f.inTable
	projection, err := lake.Project(t.columns, stored)
	if err != nil {
		return nil, f.blame(err)
	}
	s := &schema{fields: make([]Field, len(t.columns))}
	for i := range t.columns {
		column := &t.columns[i]
		index, isStored := projection.Find(column)
		inPartition := slices.IndexFunc(t.partition, func(p lake.PartitionValue) bool { return p.Column == column })
		switch {
		case t.partitionsAll[column] && inPartition >= 0:
			s.fields[i] = f.addConstant(column, t.partition[inPartition].Value, Partition)
		case isStored:
			s.fields[i] = Field{stored[index], Stored}
			s.fields[i].Name, s.fields[i].Type = column.Name, column.Rename(stored[index].Type)
		case inPartition >= 0:
			s.fields[i] = f.addConstant(column, t.partition[inPartition].Value, Constant)
		case column.Default != nil:
			s.fields[i] = f.addConstant(column, *column.Default, Constant)
		default:
			s.fields[i] = absentField(column)
		}
	}
	return s, nil
}

func absentField(column *lake.Column) Field {
	return Field{table.Column{Name: column.Name, Type: arrow.Null, TableType: column.Type, Empty: true}, Absent}
}

// addConstant records the value that a column has in all of the file's rows, and returns the field that refers to it.
func (f *File) addConstant(column *lake.Column, value lake.Value, origin Origin) Field {
	if column.Type == nil {
		return absentField(column)
	}
	described := table.Describe(arrow.NewSchema([]arrow.Field{{Name: column.Name, Type: column.Type}}, nil))[0]
	described.Index, described.Empty = len(f.Partition), value.Null
	// lake.Ordinal gives a time in nanoseconds already.
	described.Unit = min(described.Unit, 1)
	f.Partition = append(f.Partition, value.Text)
	return Field{described, origin}
}
