package iceberg

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/lake"
)

type schema struct {
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`
}

type field struct {
	ID      int32           `json:"id"`
	Name    string          `json:"name"`
	Type    dataType        `json:"type"`
	Default json.RawMessage `json:"initial-default"`
}

// dataType is a type in Iceberg's JSON, which is either a name or an object.
type dataType struct {
	Name      string    `json:"type"`
	Fields    []field   `json:"fields"`
	Element   *dataType `json:"element"`
	ElementID int32     `json:"element-id"`
	Key       *dataType `json:"key"`
	KeyID     int32     `json:"key-id"`
	Value     *dataType `json:"value"`
	ValueID   int32     `json:"value-id"`
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Name)
	}
	type object dataType
	return json.Unmarshal(data, (*object)(t))
}

func (t *dataType) children() []field {
	switch {
	case t.Element != nil:
		return []field{{ID: t.ElementID, Type: *t.Element}}
	case t.Key != nil && t.Value != nil:
		return []field{{ID: t.KeyID, Type: *t.Key}, {ID: t.ValueID, Type: *t.Value}}
	}
	return t.Fields
}

// primitiveTypes is keyed by a type's name without its arguments. It has nil for those that are never constants.
var primitiveTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "timestamptz": arrow.FixedWidthTypes.Timestamp_us,
	"timestamp_ns": &arrow.TimestampType{Unit: arrow.Nanosecond}, "timestamptz_ns": arrow.FixedWidthTypes.Timestamp_ns,
	"string": arrow.BinaryTypes.String, "uuid": arrow.BinaryTypes.String,
	"binary": arrow.BinaryTypes.Binary, "fixed": arrow.BinaryTypes.Binary,
	"struct": nil, "list": nil, "map": nil, "variant": nil, "geometry": nil, "geography": nil, "unknown": nil,
}

// mappedField gives the names that a field has in data files without field ids.
type mappedField struct {
	ID     int32         `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

// nameMapping holds those names by field id.
type nameMapping map[int32][]string

func (m nameMapping) add(fields []mappedField) {
	for _, f := range fields {
		m[f.ID] = f.Names
		m.add(f.Fields)
	}
}

// readSchemas sets the planner's columns.
func (p *planner) readSchemas(schemaID int) error {
	names := nameMapping{}
	if p.Properties.NameMapping != "" {
		var fields []mappedField
		if err := json.Unmarshal([]byte(p.Properties.NameMapping), &fields); err != nil {
			return fmt.Errorf("the table's name mapping is damaged: %w", err)
		}
		names.add(fields)
	}
	at := slices.IndexFunc(p.Schemas, func(s schema) bool { return s.ID == schemaID })
	if at < 0 {
		return fmt.Errorf("the table has no schema %d: %w", schemaID, lake.ErrNoSnapshot)
	}
	var err error
	p.columns, err = names.columns(p.Schemas[at].Fields)
	if err != nil {
		return err
	}
	p.byID = map[int32]*lake.Column{}
	for i := range p.columns {
		p.byID[p.columns[i].ID] = &p.columns[i]
	}
	for _, other := range slices.Backward(p.Schemas) {
		for _, f := range other.Fields {
			if p.byID[f.ID] != nil {
				continue
			}
			// A column that cannot be read matters only if a delete refers to it, which then fails.
			if column, err := names.column(f); err == nil {
				p.byID[f.ID] = &column
			}
		}
	}
	return nil
}

func (m nameMapping) columns(fields []field) ([]lake.Column, error) {
	columns := make([]lake.Column, len(fields))
	for i, f := range fields {
		var err error
		columns[i], err = m.column(f)
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (m nameMapping) column(f field) (_ lake.Column, err error) {
	column := lake.Column{Name: f.Name, ID: f.ID, StoredNames: m[f.ID]}
	name := f.Type.Name
	if at := strings.IndexAny(name, "(["); at >= 0 {
		name = name[:at]
	}
	var known bool
	column.Type, known = primitiveTypes[name]
	if !known {
		column.Type, known = lake.DecimalType(f.Type.Name)
	}
	if !known {
		return column, lake.Unsupported("column type", f.Type.Name)
	}
	column.Default, err = defaultValue(&column, f.Default)
	if err != nil {
		return column, err
	}
	column.Children, err = m.columns(f.Type.children())
	return column, err
}

// defaultValue reads a value from a schema, where bytes are hexadecimal and most other types are JSON strings.
func defaultValue(column *lake.Column, encoded json.RawMessage) (*lake.Value, error) {
	text := string(encoded)
	if text == "" || text == "null" {
		return nil, nil
	}
	if text[0] == '"' {
		if err := json.Unmarshal(encoded, &text); err != nil {
			return nil, err
		}
	}
	if arrow.TypeEqual(column.Type, arrow.BinaryTypes.Binary) {
		data, err := hex.DecodeString(text)
		if err != nil {
			return nil, fmt.Errorf("the default of column %q is damaged: %w", column.Name, err)
		}
		text = base64.StdEncoding.EncodeToString(data)
	}
	value, err := lake.NewValue(column, text)
	return &value, err
}

// partitionValue reads a value that the Avro decoder took from a manifest.
func partitionValue(column *lake.Column, decoded any) (lake.Value, error) {
	isDate := arrow.TypeEqual(column.Type, arrow.FixedWidthTypes.Date32)
	text := fmt.Sprint(decoded)
	switch v := decoded.(type) {
	case nil:
		return lake.Value{Null: true}, nil
	case int32: // Some writers leave out the annotation that makes this a date.
		if isDate {
			text = arrow.Date32(v).FormattedString()
		}
	case float32:
		text = fmt.Sprint(float64(v))
	case time.Time:
		text = v.Format("2006-01-02T15:04:05.999999999")
		if isDate {
			text = v.Format(time.DateOnly)
		}
	case time.Duration:
		text = time.Time{}.Add(v).Format("15:04:05.999999")
	case *big.Rat:
		digits, _ := v.FloatPrec()
		text = v.FloatString(digits)
	case [16]byte:
		text = uuid.UUID(v).String()
	case []byte:
		text = base64.StdEncoding.EncodeToString(v)
		if arrow.TypeEqual(column.Type, arrow.BinaryTypes.String) && len(v) == len(uuid.UUID{}) {
			text = uuid.UUID(v).String()
		}
	}
	return lake.NewValue(column, text)
}
