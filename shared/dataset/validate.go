package dataset

import "slices"

// Consistent reports whether the parts of a plan that came from another process fit together, so that Read fills
// every block that it is given.
func (p *Plan) Consistent() bool {
	features := p.Dims
	if p.Vector {
		features = 1
	}
	misfit := func(b Binding) bool {
		return len(b.Features) != features-p.Encoding.Indicators() || len(b.Categories) != len(p.Encoding.Categories) ||
			(b.Weights == nil) != (p.Weights == "")
	}
	unbound := func(f File) bool {
		return f.Binding < 0 || f.Binding >= len(p.Bindings) || f.Live != nil && f.Live.Deleted == nil
	}
	if p.Dims < 1 || p.Dims > MaxDims || len(p.Columns) != features || p.Rows > mostRows || len(p.Files) == 0 || p.Files[0].First != 0 ||
		!p.Encoding.Fits(p.Dims) || slices.ContainsFunc(p.Bindings, misfit) || slices.ContainsFunc(p.Files, unbound) {
		return false
	}
	var next int64
	for _, shard := range p.Shards {
		if shard.First != next {
			return false
		}
		for _, piece := range shard.Pieces {
			if piece.File < 0 || piece.File >= len(p.Files) || piece.Rows < 0 || piece.Rows > p.Rows-next {
				return false
			}
			next += piece.Rows
		}
		if shard.Rows != next-shard.First {
			return false
		}
	}
	return next == p.Rows
}
