package dataset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kmeans/kmeans/shared/dataset/iceberg"
	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/store"
)

// Catalog says how to reach an Iceberg REST catalog.
type Catalog = iceberg.Catalog

// ErrNoSnapshot means that a table does not have the requested snapshot, or no longer has all of its files.
var ErrNoSnapshot = lake.ErrNoSnapshot

// TableOptions say which snapshot of a table is read, and which partitions of any input.
type TableOptions struct {
	// Snapshot is a Delta version or an Iceberg snapshot, branch or tag. If it is empty, the newest is read.
	Snapshot string
	// Where holds conditions on partition values, such as day>=today-30d.
	Where   []string
	Catalog Catalog
	// Patience is how long the catalog may be out of reach.
	Patience time.Duration
	// Pinned, if it is not nil, gives what an earlier run of the job settled. It is called only if the input has a
	// table or a relative date.
	Pinned func() (Pin, error)
}

// Pin is what "the newest snapshot" and "today" meant when a job first started.
type Pin struct {
	Tables []Table `json:"tables,omitempty"`
	// Today is the date in UTC, if a condition refers to it.
	Today string `json:"today,omitempty"`
}

// IsEmpty reports whether the input left nothing to settle.
func (p Pin) IsEmpty() bool { return len(p.Tables) == 0 && p.Today == "" }

// Table records which snapshot of a table was read.
type Table struct {
	TableName
	Format TableFormat `json:"format"`
	lake.Version
}

// TableName identifies a table, whatever the working directory.
type TableName struct {
	// Location is a folder, a metadata file, or iceberg:NAMESPACE.TABLE.
	Location  string `json:"path"`
	Catalog   string `json:"catalog,omitempty"`
	Warehouse string `json:"warehouse,omitempty"`
}

// catalogPrefix begins an INPUT that names a table in the catalog.
const catalogPrefix = "iceberg:"

// nameOf gives the name that an INPUT has if it is a table.
func (o *TableOptions) nameOf(input string) (TableName, error) {
	if strings.HasPrefix(input, catalogPrefix) {
		return TableName{input, o.Catalog.URL, o.Catalog.Warehouse}, nil
	}
	location, err := store.Absolute(input)
	return TableName{Location: location}, err
}

// find returns the pinned snapshot of a table.
func (p Pin) find(name TableName) (Table, bool) {
	at := slices.IndexFunc(p.Tables, func(t Table) bool { return t.TableName == name })
	if at < 0 {
		return Table{}, false
	}
	return p.Tables[at], true
}

func sameSnapshot(a, b Table) bool {
	sameSchema := a.Schema == b.Schema || a.Schema != nil && b.Schema != nil && *a.Schema == *b.Schema
	return a.TableName == b.TableName && a.Snapshot == b.Snapshot && sameSchema
}

func (o *TableOptions) pinned() (Pin, error) {
	if o.Pinned == nil {
		return Pin{}, nil
	}
	return o.Pinned()
}

// coveredBy reports whether the inputs are just these tables, and the job is pinned to these snapshots of them.
// Its rows are then settled, even if the snapshots have since expired.
func (o *TableOptions) coveredBy(inputs []string, tables []Table) (bool, error) {
	if len(tables) != len(inputs) {
		return false, nil
	}
	for i, input := range inputs {
		name, err := o.nameOf(input)
		if err != nil || name != tables[i].TableName {
			return false, err
		}
	}
	pin, err := o.pinned()
	return slices.EqualFunc(pin.Tables, tables, sameSnapshot), err
}

// today gives the date from which relative dates count, and records it.
func (e *expansion) today() (time.Time, error) {
	if e.pin.Today == "" {
		earlier, err := e.tables.pinned()
		if err != nil {
			return time.Time{}, err
		}
		e.pin.Today = earlier.Today
	}
	if e.pin.Today == "" {
		e.pin.Today = time.Now().UTC().Format(time.DateOnly)
	}
	date, err := time.Parse(time.DateOnly, e.pin.Today)
	if err != nil {
		return date, fmt.Errorf("the date on which the job first started is damaged: %w", err)
	}
	return date, nil
}
