package dataset

import (
	"bytes"
	"context"
	"sync"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// smallRemoteFile is the size up to which it is quicker to fetch all of a file from S3 than to ask for its
	// footer first.
	smallRemoteFile = 2 << 20
	// wholeFilesAhead and filesAhead bound the bytes and the number of the small files that a reader holds.
	wholeFilesAhead = 8 << 20
	filesAhead      = 64
)

// fetchedWhole reports whether the piece is read from a copy of its file that was fetched ahead.
func (f *File) fetchedWhole(piece Piece) bool {
	return store.IsS3(f.Location) && (f.Size <= smallFile || f.Size <= smallRemoteFile && piece.Rows == f.Rows)
}

// download is a small file on its way into memory. data and err are set once done is closed.
type download struct {
	done chan struct{}
	data []byte
	err  error
}

// eachPiece opens the files of a shard in turn. It fetches small files from S3 many at a time, ahead of their
// turn, so that the shard does not wait out one request after another.
func (p *Plan) eachPiece(ctx context.Context, st store.Reader, shard int, call func(*File, table.Source, Piece) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ahead, cancel := context.WithCancel(ctx)
	defer cancel()

	pieces := p.Shards[shard].Pieces
	downloads := map[int]*download{}
	var next int
	var held int64
	for i, piece := range pieces {
		for ; next < min(len(pieces), i+filesAhead); next++ {
			file := &p.Files[pieces[next].File]
			if !file.fetchedWhole(pieces[next]) {
				continue
			}
			if held+file.Size > wholeFilesAhead {
				break
			}
			d := &download{done: make(chan struct{})}
			downloads[next], held = d, held+file.Size
			running.Go(func() {
				defer close(d.done)
				d.data, d.err = file.readWhole(ahead, st)
			})
		}

		file := &p.Files[piece.File]
		read := func(src table.Source) error { return call(file, src, piece) }
		var err error
		if d := downloads[i]; d != nil {
			delete(downloads, i)
			held -= file.Size
			<-d.done
			err = d.err
			if err == nil {
				err = read(file.inMemory(d.data))
			}
		} else {
			err = file.use(ctx, st, read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// use opens the file for the length of a call.
func (f *File) use(ctx context.Context, st store.Reader, call func(table.Source) error) error {
	if f.Size <= smallFile {
		data, err := f.readWhole(ctx, st)
		if err != nil {
			return err
		}
		return call(f.inMemory(data))
	}
	file, err := st.Open(ctx, f.Object)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return call(table.Source{ReaderAt: file, Size: f.Size, Name: f.Name, Remote: store.IsS3(f.Location)})
}

func (f *File) readWhole(ctx context.Context, st store.Reader) ([]byte, error) {
	file, err := st.Open(ctx, f.Object)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, f.Size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, f.blame(err)
	}
	return data, nil
}

func (f *File) inMemory(data []byte) table.Source {
	return table.Source{ReaderAt: bytes.NewReader(data), Size: f.Size, Name: f.Name}
}
