package table

// RecordsBytes is about what Records holds whatever the columns: a batch, and the buffers from which it is made.
const RecordsBytes = 12 << 20

// Footprint is about how many bytes a reader holds for one column, beside the Buffer of the segment.
type Footprint struct {
	// Page is what a Cursor holds while it decodes the column. It decodes one column at a time.
	Page int64
	// Cursor is what a Cursor would like to keep between reads. It keeps no more than the request's Memory in all.
	Cursor int64
	// Records is what Records must hold.
	Records int64
	// Dictionary is what Records would like to hold as well. It keeps no more than the request's Memory in all.
	Dictionary int64
}

// Max returns a footprint that covers both.
func (f Footprint) Max(other Footprint) Footprint {
	return Footprint{
		Page: max(f.Page, other.Page), Cursor: max(f.Cursor, other.Cursor),
		Records: max(f.Records, other.Records), Dictionary: max(f.Dictionary, other.Dictionary),
	}
}
