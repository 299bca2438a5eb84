package dataset

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
)

// Numbers counts the features that are not indicators. They come first.
func (p *Plan) Numbers() int { return p.Dims - p.Encoding.Indicators() }

// bindEncoding adds the logs and the categorical columns to a plan that has its numbers.
func (p *Plan) bindEncoding(c *catalog, ch *choice) error {
	err := p.bindLogs(c, ch)
	if err != nil {
		return err
	}
	p.textLeftOut = p.findTextLeftOut(c, ch)
	if len(ch.categories) == 0 {
		return nil
	}
	if p.Vector {
		return fault.Usage.Errorf("column %q holds vectors, and so must be the only feature: --exclude it, or do without --categorical", p.Columns[0])
	}
	categories := make([]feature.Categorical, len(ch.categories))
	for i, col := range ch.categories {
		categories[i] = feature.Categorical{Column: col.name, Values: ch.knownValues[col]}
		for schema := range p.Bindings {
			field, err := c.categorical(col, schema, ch.blame)
			if err != nil {
				return err
			}
			p.Bindings[schema].Categories = append(p.Bindings[schema].Categories, field)
		}
	}
	return p.setCategories(categories)
}

func (p *Plan) bindLogs(c *catalog, ch *choice) error {
	features := newColumnSet(ch.features...)
	var logged columnSet
	for _, name := range ch.logNames {
		matches := c.match(name)
		if len(matches) == 0 {
			return c.noSuchColumn(fault.Usage, "--log", name)
		}
		if !slices.ContainsFunc(matches, features.has) {
			reason := cmp.Or(ch.reasons[matches[0]], "categorical")
			return fault.Usage.Errorf("--log: column %q is not a numeric feature: it is %s", matches[0].name, reason)
		}
		logged.add(matches...)
	}
	for j := 0; j < p.Dims && logged.any(); j++ {
		if logged.has(ch.features[min(j, len(ch.features)-1)]) {
			p.Encoding.Log = append(p.Encoding.Log, j)
		}
	}
	return nil
}

// categorical gives a column's field in a schema, which must hold single values.
func (c *catalog) categorical(col *column, schema int, blame fault.Kind) (Field, error) {
	field := col.in(schema)
	if field == nil {
		return Field{}, c.lacks(col, schema)
	}
	_, isNested := plain(field.Type).(arrow.NestedType)
	if isNested || field.Kind == table.Vector {
		return Field{}, blame.Errorf("%s: column %q is %s, which cannot be categorical", c.examples[schema], col.name, field.describe())
	}
	return field.portable(), nil
}

// findTextLeftOut gives the first file's fields for a few of the columns that --categorical could make use of.
func (p *Plan) findTextLeftOut(c *catalog, ch *choice) []Field {
	const mostColumns = 16
	if !ch.automatic || p.Vector {
		return nil
	}
	var fields []Field
	for _, col := range c.columns {
		field := col.in(0)
		if field == nil || field.Origin != Stored || len(fields) == mostColumns {
			continue
		}
		isTextOrBoolean := isText(plain(field.Type)) || field.Type.ID() == arrow.BOOL
		if isTextOrBoolean && ch.reasons[col] == field.whyNotNumeric() {
			fields = append(fields, field.portable())
		}
	}
	return fields
}

func (p *Plan) setCategories(categories []feature.Categorical) error {
	numbers := p.Columns[:p.Numbers()]
	p.Encoding.Categories = categories
	p.Columns = p.Encoding.Names(numbers)
	p.Dims = len(p.Columns)
	if p.Dims > MaxDims {
		return fault.Data.Errorf("--categorical makes %d dimensions, and the limit is %d", p.Dims, MaxDims)
	}
	return nil
}

// WithCategories returns a plan from Open with the values of its categorical columns, once those have been counted.
// Its rows are wider, so it has other shards.
func (p *Plan) WithCategories(categories []feature.Categorical) (*Plan, error) {
	wider := *p
	err := wider.setCategories(categories)
	if err != nil {
		return nil, err
	}
	wider.Shards = nil
	wider.cut(p.segments)
	return &wider, nil
}

// indexers finds the indicators of the plan's categorical columns.
func (p *Plan) indexers() []Indexer {
	var indexers []Indexer
	for _, column := range p.Encoding.Categories {
		indexers = append(indexers, column.Indexer(p.NAText))
	}
	return indexers
}

// readIndicators completes rows whose numbers lie packed at the front of values.
func readIndicators[F table.Float](p *Plan, cursor *categoryCursor, values []F) error {
	dims, numbers := p.Dims, p.Numbers()
	err := cursor.read(len(values) / dims)
	if err != nil {
		return err
	}
	for row := len(values)/dims - 1; row >= 0; row-- {
		features := values[row*dims:][:dims]
		copy(features, values[row*numbers:][:numbers])
		clear(features[numbers:])
	}
	first := numbers
	for c, column := range p.Encoding.Categories {
		for row, index := range cursor.indices[c] {
			values[row*dims+first+int(index)] = 1
		}
		first += len(column.Values) + 1
	}
	return nil
}
