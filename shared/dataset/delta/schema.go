package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/lake"
)

// protocol says what a reader must understand.
type protocol struct {
	MinReaderVersion int64    `json:"minReaderVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
}

const newestReaderVersion = 3

var knownFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
	"vacuumProtocolCheck", "variantType", "variantType-preview",
}

func (p *protocol) check() error {
	if p.MinReaderVersion < 1 || p.MinReaderVersion > newestReaderVersion {
		return lake.Unsupported("Delta reader version", strconv.FormatInt(p.MinReaderVersion, 10))
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(knownFeatures, feature) {
			return lake.Unsupported("Delta feature", feature)
		}
	}
	return nil
}

func (p *protocol) allowsColumnMapping() bool {
	return p.MinReaderVersion == 2 || slices.Contains(p.ReaderFeatures, "columnMapping")
}

type metadata struct {
	Format           fileFormat        `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

type fileFormat struct {
	Provider string `json:"provider"`
}

// dataType is a type in Spark's JSON, which is either a name or an object.
type dataType struct {
	Name    string    `json:"type"`
	Fields  []field   `json:"fields"`
	Element *dataType `json:"elementType"`
	Key     *dataType `json:"keyType"`
	Value   *dataType `json:"valueType"`
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Name)
	}
	type object dataType
	return json.Unmarshal(data, (*object)(t))
}

type field struct {
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Metadata struct {
		ID           int32  `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

// primitiveTypes has nil for the types that can never be a partition value.
var primitiveTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"byte": arrow.PrimitiveTypes.Int8, "short": arrow.PrimitiveTypes.Int16,
	"integer": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "timestamp": arrow.FixedWidthTypes.Timestamp_us,
	"timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond},
	"struct":        nil, "array": nil, "map": nil, "udt": nil, "variant": nil, "void": nil,
}

// mappingMode says how data files refer to columns.
type mappingMode string

const (
	byName         mappingMode = "none"
	byPhysicalName mappingMode = "name"
	byFieldID      mappingMode = "id"
)

type schema struct {
	columns    []lake.Column
	partitions []partitionColumn
}

type partitionColumn struct {
	column *lake.Column
	// physicalName is the column's key among a file's partition values.
	physicalName string
}

func parseSchema(m *metadata, p *protocol) (*schema, error) {
	if m.Format.Provider != "parquet" {
		return nil, lake.Unsupported("file format", m.Format.Provider)
	}
	mode := byName
	if p.allowsColumnMapping() {
		mode = cmp.Or(mappingMode(strings.ToLower(m.Configuration["delta.columnMapping.mode"])), byName)
	}
	if mode != byName && mode != byPhysicalName && mode != byFieldID {
		return nil, lake.Unsupported("column mapping mode", string(mode))
	}
	var root dataType
	if err := json.Unmarshal([]byte(m.Schema), &root); err != nil {
		return nil, fmt.Errorf("the schema is damaged: %w", err)
	}
	row, err := mode.column(field{Type: root})
	if err != nil {
		return nil, err
	}
	s := &schema{columns: row.Children}
	for _, name := range m.PartitionColumns {
		i := slices.IndexFunc(root.Fields, func(f field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("the partition column %q is not in the schema", name)
		}
		if mode != byName {
			name = mode.physicalName(root.Fields[i])
		}
		s.partitions = append(s.partitions, partitionColumn{&s.columns[i], name})
	}
	return s, nil
}

func (mode mappingMode) physicalName(f field) string {
	if mode == byName {
		return f.Name
	}
	return cmp.Or(f.Metadata.PhysicalName, f.Name)
}

func (mode mappingMode) column(f field) (lake.Column, error) {
	column := lake.Column{Name: f.Name}
	if mode == byFieldID {
		column.ID = f.Metadata.ID
	} else {
		column.StoredNames = []string{mode.physicalName(f)}
	}
	var known bool
	column.Type, known = primitiveTypes[f.Type.Name]
	if !known {
		column.Type, known = lake.DecimalType(f.Type.Name)
	}
	if !known {
		return column, lake.Unsupported("column type", f.Type.Name)
	}
	children := f.Type.Fields
	for _, inner := range []*dataType{f.Type.Element, f.Type.Key, f.Type.Value} {
		if inner != nil {
			children = append(children, field{Type: *inner})
		}
	}
	for _, child := range children {
		converted, err := mode.column(child)
		if err != nil {
			return column, err
		}
		column.Children = append(column.Children, converted)
	}
	return column, nil
}
