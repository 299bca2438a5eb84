package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/arrowfile"
	"github.com/kmeans/kmeans/shared/dataset/csvfile"
	"github.com/kmeans/kmeans/shared/dataset/npyfile"
	"github.com/kmeans/kmeans/shared/dataset/parquetfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// Format is a kind of file.
type Format uint8

// The formats that can be read.
const (
	Parquet Format = iota
	Arrow
	CSV
	NumPy
)

var formats = [...]table.Format{
	Parquet: parquetfile.Format{}, Arrow: arrowfile.Format{}, CSV: csvfile.Format{}, NumPy: npyfile.Format{},
}

// smallFile is the size up to which a file is fetched whole, in one request.
const smallFile = 256 << 10

// foreign lists formats that hold data which cannot be read, so that none is taken for CSV.
var foreign = []struct {
	name       string
	magic      string
	extensions []string
}{
	{"a spreadsheet", "\xd0\xcf\x11\xe0", []string{".xlsx", ".xlsm", ".ods"}},
	{"an archive", "PK\x03\x04", []string{".tar", ".tgz", ".7z"}},
	{"an HDF5 file", "\x89HDF", nil},
	{"an Avro file", "Obj\x01", nil},
	{"an ORC file", "ORC\x00", []string{".orc"}},
	{"an SQLite database", "SQLite format 3\x00", nil},
	{"JSON", `{"`, []string{".json", ".jsonl", ".ndjson"}},
}

// recognise tells a file's format by its first bytes. Failing that it goes by the extension, so that a
// damaged file is reported by the reader that it was meant for.
func recognise(src table.Source) (Format, error) {
	start := make([]byte, min(16, src.Size))
	if _, err := src.ReadAt(start, 0); err != nil {
		return 0, err
	}
	begins := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
	}
	// The byte after the magic tells a Parquet file from a CSV file whose first column is called PAR1.
	switch {
	case begins("PAR1\x15", "PAR1\x00"):
		return Parquet, nil
	case begins("ARROW1\x00", "FEA1\x00", "\xff\xff\xff\xff"):
		return Arrow, nil
	case begins(npyfile.Magic):
		return NumPy, nil
	case begins("version https://"):
		return 0, errors.New("it is a Git LFS pointer, not the data: fetch that with git lfs pull")
	case begins("/annex/objects/"):
		return 0, errors.New("it is a git-annex pointer, not the data: fetch that with git annex get")
	}
	extension := strings.ToLower(path.Ext(src.Name))
	for _, f := range foreign {
		if begins(f.magic) || slices.Contains(f.extensions, extension) {
			return 0, fmt.Errorf("it is %s, and only Parquet, Arrow, CSV and .npy are read: convert it, "+
				"or name the other files with a glob", f.name)
		}
	}
	switch {
	case slices.Contains([]string{".parquet", ".parq", ".pq"}, extension):
		return Parquet, nil
	case extension == ".npy":
		return NumPy, nil
	// A stream from before Arrow 0.15 begins with a length and the offset of its schema's root table.
	case slices.Contains([]string{".arrow", ".arrows", ".feather", ".ipc"}, extension),
		len(start) >= 8 && string(start[3:8]) == "\x00\x10\x00\x00\x00":
		return Arrow, nil
	}
	return CSV, nil
}

// guard runs a format's code on the file, and turns its error or panic into an error that names the file.
func (f *File) guard(ctx context.Context, call func() error) (err error) {
	defer func() {
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if err != nil {
			err = f.blame(err)
		}
	}()
	defer table.Recover(&err)
	return call()
}

func (f *File) blame(err error) error {
	return fault.Data.Errorf("%s: %w", f.Name, err)
}
