package table

import "io"

// ReadSize is the size of read at which S3 reaches its full speed.
const ReadSize = 8 << 20

// ReadAhead merges small reads that move forward through a file. It is not safe for concurrent use.
type ReadAhead struct {
	src    io.ReaderAt
	end    int64
	window []byte
	offset int64 // of the window
}

// NewReadAhead reads src up to ReadSize bytes at a time, but never ahead of end, which lies within the file.
func NewReadAhead(src io.ReaderAt, end int64) *ReadAhead {
	return &ReadAhead{src: src, end: end}
}

// ReadAt implements io.ReaderAt.
func (r *ReadAhead) ReadAt(p []byte, offset int64) (int, error) {
	held := 0
	if at := offset - r.offset; at >= 0 && at < int64(len(r.window)) {
		held = copy(p, r.window[at:])
		p, offset = p[held:], offset+int64(held)
	}
	if len(p) == 0 {
		return held, nil
	}
	size := int(min(ReadSize, r.end-offset))
	if len(p) >= size {
		n, err := r.src.ReadAt(p, offset)
		return held + n, err
	}
	if cap(r.window) < size {
		r.window = make([]byte, size)
	}
	n, err := r.src.ReadAt(r.window[:size], offset)
	r.window, r.offset = r.window[:n], offset
	if n < len(p) {
		return held, err
	}
	return held + copy(p, r.window), nil
}
