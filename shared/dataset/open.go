package dataset

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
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
	found, err := expand(ctx, st, inputs, opts.Out)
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

	plan := &Plan{PassedOver: found.documents, NA: MissingNumbers(opts.NA)}
	var segments [][]table.Segment
	var columns catalog
	for i, file := range found.files {
		if file.Rows == 0 {
			continue
		}
		file.First, file.Binding = plan.Rows, columns.add(contents[i].schema, file.Name)
		if plan.Rows += file.Rows; plan.Rows > mostRows {
			return nil, file.blame(errTooManyRows)
		}
		plan.Files = append(plan.Files, file)
		segments = append(segments, contents[i].segments)
	}
	if plan.Rows == 0 {
		return nil, fault.Data.Errorf("there are no rows in %s", described)
	}
	chosen, err := choose(&columns, opts.Selection)
	if err != nil {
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
			if contents[i], errs[i] = files[i].inspect(ctx, st, shared); errs[i] != nil {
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
			if f.Format, err = recognise(src); err != nil {
				return err
			}
			if f.Format != Parquet {
				buffer := min(f.Size, table.ReadSize)
				if err := shared.scanning.Acquire(ctx, buffer); err != nil {
					return err
				}
				defer shared.scanning.Release(buffer)
			}
			format := formats[f.Format]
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
	s := &schema{fields: make([]Field, len(info.Columns))}
	for i, column := range info.Columns {
		s.fields[i] = Field{column, Stored}
	}
	f.addPartitions(s)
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
		key = fmt.Appendf(key, "%q %v %d %d %d %t %t %t %t %v %v\n",
			f.Name, f.Type, f.Origin, f.Kind, f.Dims, f.Wide, f.Empty, f.RowLabel, f.MayBeOtherList, f.Unit, f.Flaw)
	}
	return string(key)
}

// addPartitions adds a field for each key=value folder in the file's name. Of two columns with one name, the
// file's own wins, and then the innermost folder's.
func (f *File) addPartitions(s *schema) {
	stored := len(s.fields)
	for _, folder := range slices.Backward(strings.Split(path.Dir(f.Name), "/")) {
		key, value, ok := strings.Cut(folder, "=")
		key, value = unescape(key), unescape(value)
		taken := func(field Field) bool { return strings.EqualFold(field.Name, key) }
		if !ok || key == "" || slices.ContainsFunc(s.fields, taken) {
			continue
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		column := table.Column{Name: key, Index: len(f.Partition), Type: arrow.BinaryTypes.String, Empty: value == ""}
		if !math.IsNaN(partitionNumber(value)) {
			column.Kind, column.Wide = table.Number, true
		}
		s.fields = slices.Insert(s.fields, stored, Field{column, Partition})
		f.Partition = append(f.Partition, value)
	}
}

// partitionNumber is a partition value as a number, or NaN.
func partitionNumber(value string) float64 {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// unescape undoes Hive's %XX escapes. A folder that was named by hand may hold a bare %.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
