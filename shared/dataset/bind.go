package dataset

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// bind records the choice in the plan, and checks that every file can supply it.
func (p *Plan) bind(c *catalog, ch *choice) error {
	p.Layout = Layout{Columns: names(ch.features), Dims: len(ch.features)}
	kind := table.Number
	if len(ch.features) == 1 && ch.features[0].field().Kind == table.Vector {
		p.Vector, p.Dims, kind = true, ch.features[0].field().Dims, table.Vector
	}
	if p.Dims > MaxDims {
		return fault.Data.Errorf("%s has %d dimensions, and the limit is %d", c.examples[0], p.Dims, MaxDims)
	}
	if p.Vector && !ch.features[0].field().hasValues() {
		return fault.Data.Errorf("%s: column %q is missing in every row: choose other features with --columns or --exclude", c.examples[0], p.Columns[0])
	}
	p.IDs, p.Carried = names(ch.ids), names(ch.carried)
	for _, col := range without(c.columns, slices.Concat(ch.features, ch.categories)) {
		p.LeftOut = append(p.LeftOut, LeftOut{col.name, ch.reasons[col]})
	}
	for _, col := range slices.Concat(ch.features, ch.categories, ch.carried, []*column{ch.weights}) {
		if col != nil && col.repeatedIn != "" {
			return fault.Data.Errorf("%s has more than one column called %q: rename one", col.repeatedIn, col.name)
		}
	}

	p.Bindings = make([]Binding, len(c.examples))
	for schema := range p.Bindings {
		b := &p.Bindings[schema]
		for _, col := range ch.features {
			field, err := c.numeric(col, schema, kind, ch.blame)
			if err != nil {
				return err
			}
			b.Features = append(b.Features, field)
		}
		if ch.weights != nil {
			field, err := c.numeric(ch.weights, schema, table.Number, fault.Usage)
			if err != nil {
				return err
			}
			p.Weights, b.Weights = ch.weights.name, &field
		}
		for _, col := range ch.carried {
			b.Carried = append(b.Carried, col.in(schema).portable())
		}
	}
	err := p.bindEncoding(c, ch)
	if err != nil {
		return err
	}
	return p.setCarriedSchema(carriedSchema(ch.carried))
}

// numeric gives a column's field in a schema, which must be of this kind or have no values.
func (c *catalog) numeric(col *column, schema int, kind table.Kind, blame fault.Kind) (Field, error) {
	field, file, typical := col.in(schema), c.examples[schema], col.typical()
	switch {
	case field == nil:
		return Field{}, c.lacks(col, schema)
	case field.Flaw != nil:
		return Field{}, fault.Data.Errorf("%s: %w", file, field.Flaw)
	case field.Kind == kind:
		return field.portable(), nil
	case field.Empty:
		return Field{}, nil
	case kind == table.Number && field.Unit != 0 && typeName(field.Type) == typeName(col.fields[typical].Type):
		number := field.portable()
		number.Kind, number.Wide = kind, field.Type.ID() != arrow.BOOL
		return number, nil
	case col.fields[typical].Kind == kind, field.Unit != 0 && kind == table.Number:
		return Field{}, fault.Data.Errorf("column %q is %s in %s, but %s in %s", col.name,
			col.fields[typical].describe(), c.examples[typical], field.describe(), file)
	}
	return Field{}, blame.Errorf("%s: column %q is %s, where a number is needed", file, col.name, field.describe())
}

func (c *catalog) lacks(col *column, schema int) error {
	return fault.Data.Errorf("%s has no column %q, which %s has", c.examples[schema], col.name, c.examples[col.typical()])
}

func (f *Field) describe() string {
	switch f.Kind {
	case table.Number:
		return "a number"
	case table.Vector:
		return "a vector"
	}
	return fmt.Sprintf("of type %s", typeName(f.Type))
}

// portable is the field as a worker receives it, so that a plan is the same before and after its journey.
func (f *Field) portable() Field {
	if f == nil || f.Type.ID() == arrow.NULL {
		return Field{}
	}
	field := *f
	field.Type, field.Flaw = nil, nil
	return field
}

// wide reports whether the features need float64.
func (b *Binding) wide() bool {
	return slices.ContainsFunc(b.Features, func(f Field) bool { return f.Wide })
}
