package dataset

import (
	"slices"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// leastCursorBytes is what a cursor may keep however short memory is. With less, a file of many columns would
	// be decompressed dozens of times.
	leastCursorBytes = 24 << 20
	// remoteWindow is how much a reader of S3 would like to fetch ahead, beside what each column asks for.
	remoteWindow = 4 * table.ReadSize
)

// Bytes is about the memory that a copy of the plan takes, together with its encoding.
func (p *Plan) Bytes() int64 {
	const fileBytes, segmentBytes, fieldBytes = 300, 100, 200
	var bytes int
	for _, file := range p.Files {
		bytes += fileBytes + 2*(len(file.Location)+len(file.Name)+len(file.ETag)+len(file.Detail))
	}
	for _, shard := range p.Shards {
		for _, piece := range shard.Pieces {
			bytes += segmentBytes * len(piece.Segments)
		}
	}
	for _, binding := range p.Bindings {
		bytes += fieldBytes * (len(binding.Features) + len(binding.Carried))
	}
	return int64(bytes)
}

// readMemory is what one reader of a shard holds, in bytes.
type readMemory struct {
	// fixed is held whatever the limit.
	fixed int64
	// cursor and dictionaries are the Memory of the requests for the features and for the carried columns.
	cursor, dictionaries int64
}

// WithReadLimit returns the plan with readers that hold at most this many bytes each, or else the least that they
// can. With less than they would like, they fetch and decompress parts of a file more than once.
// The limit changes no row, and does not travel with the plan.
func (p *Plan) WithReadLimit(bytes int64) *Plan {
	m := p.wantedMemory()
	leastCursor := min(m.cursor, leastCursorBytes)
	spare := max(bytes-m.fixed-leastCursor, 0)
	// The dictionaries come first, since a read of text can fail for lack of them. They leave the cursor half.
	m.dictionaries = min(m.dictionaries, max(spare/2, spare-(m.cursor-leastCursor)))
	m.cursor = min(m.cursor, leastCursor+spare-m.dictionaries)
	limited := *p
	limited.memory = &m
	return &limited
}

// ReadBytes is about the most memory that one Read and one ReadCarried hold together, beside the blocks.
func (p *Plan) ReadBytes() int64 {
	m := p.grantedMemory()
	return m.fixed + m.cursor + m.dictionaries
}

func (p *Plan) grantedMemory() readMemory {
	if p.memory != nil {
		return *p.memory
	}
	return p.wantedMemory()
}

// wantedMemory is the memory with which no byte of the input is read twice.
func (p *Plan) wantedMemory() (m readMemory) {
	var page, records int64
	for _, binding := range p.Bindings {
		numbers := binding.Features
		if binding.Weights != nil {
			numbers = append(slices.Clip(numbers), *binding.Weights)
		}
		var sum table.Footprint
		for _, field := range numbers {
			page = max(page, field.Footprint.Page)
			sum.Cursor += field.Footprint.Cursor
		}
		for _, field := range slices.Concat(binding.Carried, binding.Categories) {
			sum.Records += field.Footprint.Records
			sum.Dictionary += field.Footprint.Dictionary
		}
		m.cursor, records, m.dictionaries = max(m.cursor, sum.Cursor), max(records, sum.Records), max(m.dictionaries, sum.Dictionary)
	}

	var buffer, window, wholeFiles int64
	for _, shard := range p.Shards {
		var whole int64
		for _, piece := range shard.Pieces {
			file := &p.Files[piece.File]
			if file.fetchedWhole(piece) {
				whole += file.Size
			} else if store.IsS3(file.Location) {
				window = max(window, min(file.Size, remoteWindow))
			}
			for _, segment := range piece.Segments {
				buffer = max(buffer, segment.Buffer)
			}
		}
		wholeFiles = max(wholeFiles, min(whole, wholeFilesAhead))
	}
	perReader := buffer + wholeFiles + smallFile
	m.fixed, m.cursor = perReader+page, m.cursor+window
	if len(p.Carried) > 0 && len(p.Encoding.Categories) > 0 {
		m.fixed += perReader + table.RecordsBytes // Each has a reader of its own.
	}
	if len(p.Carried)+len(p.Encoding.Categories) > 0 {
		m.fixed += perReader + records + table.RecordsBytes + min(window, table.ReadSize)
	}
	return m
}
