package dataset

import (
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

// Sizes are in decoded bytes. None depends on the machine, since shards become the parts of the result.
const (
	usualShard = 32 << 20
	leastShard = 1 << 20
	// An input gets about this many shards at least and at most, as far as the sizes above allow.
	fewShards, manyShards = 16, 16384
	// fileCost stands for the work of opening a file, so that many tiny files are spread over the cores too.
	fileCost = 16 << 10

	// A segment that is cut by skipping is read about (pieces+1)/2 times. It is cut only into pieces of
	// skipPiece shards' size, or to give the input leastPieces in all, and never into more than mostPieces.
	skipPiece, leastPieces, mostPieces = 4, 4, 16
	// On S3 those reads are downloads, which cost more than the threads gain. So there a segment is cut only
	// where it would be too much for one worker, into pieces of at least this size.
	remoteSkipPiece = 512 << 20
)

// cut divides the files' segments into shards.
func (p *Plan) cut(segments [][]table.Segment) {
	p.segments = segments
	wide := make([]bool, len(p.Bindings))
	for i := range wide {
		wide[i] = p.Bindings[i].wide() || len(p.Encoding.Log) > 0
	}
	rowBytes := func(file File) int64 {
		if wide[file.Binding] {
			return 8 * int64(p.Dims)
		}
		return 4 * int64(p.Dims)
	}
	var total int64
	for _, file := range p.Files {
		total += file.Rows*rowBytes(file) + fileCost
	}
	target := max(min(total/fewShards, usualShard), leastShard, total/manyShards)

	var filled int64
	for f, file := range p.Files {
		filled += fileCost
		for _, segment := range segments[f] {
			pieces := min(piecesOf(segment.Cut, store.IsS3(file.Location), segment.Rows*rowBytes(file), target, total), segment.Rows)
			row := segment.Row
			for left := pieces; left > 0; left-- {
				rows := (segment.Row + segment.Rows - row) / left
				size := rows * rowBytes(file)
				// A shard ends where it comes nearest to the target, and at each cut inside a segment.
				if len(p.Shards) == 0 || left < pieces || filled+size/2 > target {
					p.Shards, filled = append(p.Shards, Shard{First: file.First + row}), 0
				}
				shard := &p.Shards[len(p.Shards)-1]
				shard.extend(f, row, rows, segment)
				shard.Wide = shard.Wide || wide[file.Binding]
				row, filled = row+rows, filled+size
			}
		}
	}
}

// piecesOf says into how many pieces to cut a segment of this size.
func piecesOf(cut table.Cut, remote bool, size, target, total int64) int64 {
	nearest := func(a, b int64) int64 { return max((a+b/2)/b, 1) }
	switch cut {
	case table.Seek:
		return nearest(size, target)
	case table.Skip:
		if remote {
			return min(max(size/max(target, remoteSkipPiece), 1), mostPieces)
		}
		wanted := max(size/(skipPiece*max(target, usualShard)), nearest(size*leastPieces, total))
		return min(wanted, nearest(size, target), mostPieces)
	}
	return 1
}

func (s *Shard) extend(file int, row, rows int64, segment table.Segment) {
	if len(s.Pieces) == 0 || s.Pieces[len(s.Pieces)-1].File != file {
		s.Pieces = append(s.Pieces, Piece{File: file, Row: row})
	}
	piece := &s.Pieces[len(s.Pieces)-1]
	piece.Segments = append(piece.Segments, segment)
	piece.Rows += rows
	s.Rows += rows
}
