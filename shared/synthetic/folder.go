package synthetic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// author starts the created_by field of each file. Unlike key-value metadata, that field does not survive when
// another program rewrites the file, so it tells which files are ours to replace.
const author = "kmeans-generate version "

// stamp is the same for two runs exactly if their files are.
func (o Options) stamp() string {
	return fmt.Sprintf("%s1 (build rows=%d dims=%d clusters=%d seed=%d vector=%t)",
		author, o.Rows, o.Dims, o.Clusters, o.Seed, o.Vector)
}

// prepare returns the files in folder that can stay, by location. It deletes nothing until it has seen them all.
func prepare(ctx context.Context, st store.Store, folder string, opts Options) (map[string]store.Object, error) {
	objects, err := st.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	finished := make(map[string]store.Object)
	var stale []store.Object
	for _, object := range objects {
		name := strings.TrimPrefix(object.Location, strings.TrimSuffix(folder, "/"))
		if strings.Contains(name, "/.") || strings.Contains(name, "/_") || strings.HasSuffix(name, "/") {
			continue // Hidden files and folder markers are never read as data.
		}
		var stamp string
		if isPart, _ := path.Match("/part-*.parquet", name); isPart {
			if stamp, err = createdBy(ctx, st, object); err != nil {
				return nil, err
			}
		}
		switch {
		case !strings.HasPrefix(stamp, author):
			return nil, fault.Usage.Errorf("%s was not written by `kmeans generate`: choose an empty folder", object.Location)
		case opts.Overwrite:
			stale = append(stale, object)
		case stamp == opts.stamp():
			finished[object.Location] = object
		default:
			return nil, fault.Usage.Errorf("%s holds data generated with other settings: add --overwrite to replace it", folder)
		}
	}
	for _, object := range stale {
		if err := st.Delete(ctx, object.Location); err != nil {
			return nil, err
		}
	}
	return finished, nil
}

// createdBy returns "" for a file that is not Parquet.
func createdBy(ctx context.Context, st store.Reader, object store.Object) (stamp string, err error) {
	source, err := st.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = recover() // The library panics on some footers, but on none of ours.
		err = errors.Join(err, source.Close())
	}()
	reader, err := file.NewParquetReader(io.NewSectionReader(source, 0, object.Size))
	if fault.KindOf(err) == fault.Unavailable {
		return "", err
	} else if err != nil {
		return "", ctx.Err()
	}
	return reader.MetaData().GetCreatedBy(), nil
}
