package parquetfile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// interval is the indices from up to, but without, to.
type interval struct{ from, to int }

func (i interval) len() int { return i.to - i.from }

// field is a top-level column: its part of the flattened schema, and the leaf columns that store it.
type field struct{ elements, leaves interval }

func (f *footer) findFields() error {
	elements := f.meta.FileMetaData.Schema
	if len(elements) < 2 {
		return errors.New("the file has no columns")
	}
	at, leaf := 1, 0
	for at < len(elements) {
		first, firstLeaf := at, leaf
		for owed := 1; owed > 0; at++ {
			if at == len(elements) || elements[at].GetNumChildren() < 0 {
				return errors.New("the schema is damaged")
			}
			children := int(elements[at].GetNumChildren())
			if children == 0 && elements[at].IsSetType() {
				leaf++
			}
			owed += children - 1
		}
		f.fields = append(f.fields, field{interval{first, at}, interval{firstLeaf, leaf}})
	}
	return nil
}

// schemaOf makes a schema of one field.
func (f *footer) schemaOf(field int) (*schema.Schema, error) {
	all, own := f.meta.FileMetaData.Schema, f.fields[field].elements
	root := fresh(all[0])
	root.NumChildren = new(int32(1))
	node, err := schema.FromParquet(append(append(all[:0:0], root), all[own.from:own.to]...))
	if err != nil {
		return nil, err
	}
	return schema.NewSchema(node.(*schema.GroupNode)), nil
}

func (f *footer) annotatedType(field int) (_ arrow.DataType, err error) {
	defer table.Recover(&err)
	own, err := f.schemaOf(field)
	if err != nil {
		return nil, err
	}
	converted, err := pqarrow.FromParquet(own, nil, nil)
	if err != nil {
		return nil, err
	}
	return converted.Field(0).Type, nil
}

// arrowType gives a field's type. A field whose annotations are not understood loses them, and so is carried as
// it is stored. The type is nil if even that cannot be read.
func (f *footer) arrowType(field int) (_ arrow.DataType, understood bool) {
	if t, err := f.annotatedType(field); err == nil {
		return t, true
	}
	own := f.fields[field].elements
	for _, element := range f.meta.FileMetaData.Schema[own.from:own.to] {
		element.LogicalType, element.ConvertedType = nil, nil
	}
	t, _ := f.annotatedType(field)
	return t, false
}

func (f *footer) name(field int) string {
	return f.meta.FileMetaData.Schema[f.fields[field].elements.from].Name
}

func (f *footer) property(key string) string {
	if value := f.meta.KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

func (f *footer) describe() []table.Column {
	written := f.writtenTimes()
	fields := make([]arrow.Field, len(f.fields))
	var odd []int
	for i := range fields {
		t, understood := f.arrowType(i)
		if !understood {
			odd = append(odd, i)
		}
		if t == nil {
			t = arrow.Null
		}
		fields[i] = arrow.Field{Name: f.name(i), Type: restore(t, written[i]), Nullable: true}
	}
	pandas := arrow.NewMetadata([]string{"pandas"}, []string{f.property("pandas")})
	columns := table.Describe(arrow.NewSchema(fields, &pandas))
	for i, field := range f.fields {
		columns[i].FieldID = f.meta.FileMetaData.Schema[field.elements.from].GetFieldID()
	}
	for _, i := range odd {
		columns[i].Kind, columns[i].Unit, columns[i].Empty = table.Other, 0, false
	}
	return columns
}
