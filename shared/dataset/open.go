package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/kmeans/kmeans/shared/dataset/csvfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// Files are inspected this many at once. On S3 it takes more to hide the latency.
	localInspectors, remoteInspectors = 32, 128
	// scanBytes bounds the buffers of the inspections that read more than a footer.
	scanBytes = 4 * table.ReadSize
	// mostRows keeps every size that is computed from a number of rows within 63 bits.
	mostRows = 1 << 40
)

var errTooManyRows = fmt.Errorf("it is damaged, or takes the input past the limit of %d rows", mostRows)

// Open lists and inspects the input, chooses its columns and cuts it into shards.
func Open(ctx context.Context, st store.Reader, inputs []string, opts Options) (*Plan, error) {
	found, err := expand(ctx, st, inputs, opts)
	if err != nil {
		return nil, err
	}
	err = found.dropUncommitted(ctx)
	if err != nil {
		return nil, err
	}
	described := strings.Join(inputs, ", ")
	if len(found.files) == 0 && found.result != "" {
		return nil, fault.Data.Errorf("no data files in %s: %s is a kmeans result, which is read only "+
			"if its assignments folder or one of its files is named", described, found.result)
	}
	contents, err := inspectAll(ctx, st, found.files, opts.CSV)
	if err != nil {
		return nil, err
	}

	plan := &Plan{Pin: found.pin, PassedOver: found.documents, NA: MissingNumbers(opts.NA), NAText: opts.NA}
	// The plan takes over the list of files, which can be a large part of the process's memory.
	plan.Files = found.files[:0]
	segments := make([][]table.Segment, 0, len(found.files))
	var columns catalog
	for i, file := range found.files {
		if file.Rows == 0 {
			continue
		}
		file.inTable = nil
		if file.Format == NumPy && opts.FromModel && len(opts.Columns) == 1 {
			contents[i].schema = contents[i].schema.renamed(opts.Columns[0])
		}
		file.First, file.Binding = plan.Rows, columns.add(contents[i].schema, file.Name)
		plan.Rows += file.Rows
		if plan.Rows > mostRows {
			return nil, file.blame(errTooManyRows)
		}
		plan.Files = append(plan.Files, file)
		segments = append(segments, contents[i].segments)
	}
	if plan.Rows == 0 && len(opts.Tables.Where) > 0 {
		return nil, fault.Data.Errorf("no rows of %s pass --where", described)
	}
	if plan.Rows == 0 {
		return nil, fault.Data.Errorf("there are no rows in %s", described)
	}
	chosen, err := choose(&columns, opts.Selection)
	if err != nil {
		return nil, err
	}
	if err := plan.chooseDescribed(&columns, chosen, opts.Selection); err != nil {
		return nil, err
	}
	if err := plan.bind(&columns, chosen); err != nil {
		return nil, err
	}
	plan.cut(segments)
	return plan, nil
}

// schema is a file's columns, and then its partition keys. Files that agree in them share one.
type schema struct{ fields []Field }

// renamed is for the schema of a .npy file, whose one column has no name of its own and so fits any model's vector.
func (s *schema) renamed(name string) *schema {
	fields := slices.Clone(s.fields)
	fields[0].Name = name
	return &schema{fields: fields}
}

// content is what a file's inspection found.
type content struct {
	schema   *schema
	segments []table.Segment
}

// inspection is what the inspections of the files share.
type inspection struct {
	mu       sync.Mutex
	schemas  map[string]*schema // by key
	scanning *semaphore.Weighted
	csv      csvfile.Format
}

// inspectAll fills in the files. Of several errors it gives the first file's, so that a rerun says the same.
func inspectAll(ctx context.Context, st store.Reader, files []File, csv CSVOptions) ([]content, error) {
	var (
		contents = make([]content, len(files))
		errs     = make([]error, len(files))
		shared   = &inspection{schemas: map[string]*schema{}, scanning: semaphore.NewWeighted(scanBytes), csv: csvfile.Format{Options: csv}}
		failed   atomic.Bool
		group    errgroup.Group
	)
	group.SetLimit(localInspectors)
	if slices.ContainsFunc(files, func(f File) bool { return store.IsS3(f.Location) }) {
		group.SetLimit(remoteInspectors)
	}
	for _, file := range files {
		shared.csv.InputBytes += file.Size
	}
	for i := 0; i < len(files) && !failed.Load(); i++ {
		group.Go(func() error {
			contents[i], errs[i] = files[i].inspect(ctx, st, shared)
			if errs[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (f *File) inspect(ctx context.Context, st store.Reader, shared *inspection) (content, error) {
	var info *table.Info
	err := f.use(ctx, st, func(src table.Source) error {
		return f.guard(ctx, func() (err error) {
			f.Format, err = recognise(src)
			if err != nil {
				return err
			}
			if f.Format != Parquet {
				buffer := min(f.Size, table.ReadSize)
				if err := shared.scanning.Acquire(ctx, buffer); err != nil {
					return err
				}
				defer shared.scanning.Release(buffer)
			}
			format := f.reader()
			if f.Format == CSV {
				format = shared.csv
			}
			info, err = format.Inspect(ctx, src)
			return err
		})
	})
	if err != nil {
		return content{}, err
	}
	f.Detail = info.Detail
	var segments []table.Segment
	for _, segment := range info.Segments {
		if segment.Rows > mostRows-f.Rows {
			return content{}, f.blame(errTooManyRows)
		}
		if segment.Rows > 0 {
			segments = append(segments, segment)
			f.Rows += segment.Rows
		}
	}
	s, err := f.schemaOf(info.Columns)
	if err != nil {
		return content{}, err
	}
	return content{shared.intern(s), segments}, nil
}

// intern returns the one schema that stands for all that equal s. Its footprints cover those of every such file.
func (in *inspection) intern(s *schema) *schema {
	key := s.key()
	in.mu.Lock()
	defer in.mu.Unlock()
	first, ok := in.schemas[key]
	if !ok {
		in.schemas[key] = s
		return s
	}
	for i := range first.fields {
		first.fields[i].Footprint = first.fields[i].Footprint.Max(s.fields[i].Footprint)
	}
	return first
}

// key is equal for equal schemas.
func (s *schema) key() string {
	var key []byte
	for _, f := range s.fields {
		key = fmt.Appendf(key, "%q %d %v %d %d %d %t %t %t %t %v %v\n",
			f.Name, f.Index, f.Type, f.Origin, f.Kind, f.Dims, f.Wide, f.Empty, f.RowLabel, f.MayBeOtherList, f.Unit, f.Flaw)
	}
	return string(key)
}
