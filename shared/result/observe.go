package result

import "github.com/apache/arrow-go/v18/arrow"

// LabelledRows is consecutive rows of one input file. It is valid only during the call that it is given to.
type LabelledRows struct {
	// First is the position of the first row in the whole input.
	First int64
	// Cluster and Distance are as in Labels.
	Cluster  []int32
	Distance []float64
	// Columns holds all the plan's carried columns, including those that are not copied.
	Columns []arrow.Array
}

// Observe has the part show every row to observer, which so need not read the carried columns a second time.
// It must be called before Write, and only if the plan has carried columns.
func (p *Part) Observe(observer func(LabelledRows) error) { p.origin.observer = observer }

// observe shows the observer the next rows whose labels it has not seen.
func (o *origin) observe(columns []arrow.Array, rows int64) error {
	if o.observer == nil {
		return nil
	}
	next := &o.unobserved
	err := o.observer(LabelledRows{next.First, next.Cluster[:rows], next.Distance[:rows], columns})
	*next = LabelledRows{First: next.First + rows, Cluster: next.Cluster[rows:], Distance: next.Distance[rows:]}
	return err
}

// observeRest reads on through the rows that have been written. Some are left only if no column is copied.
func (o *origin) observeRest() error {
	for o.observer != nil && len(o.unobserved.Cluster) > 0 {
		_, err := o.read(len(o.unobserved.Cluster))
		if err != nil {
			return err
		}
	}
	return nil
}
