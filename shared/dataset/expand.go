package dataset

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kmeans/kmeans/shared/dataset/iceberg"
	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// expansion turns INPUT arguments into files.
type expansion struct {
	st store.Reader
	// out is the real location of the job's result, or empty.
	out         string
	realFolders map[string]string
	seen        map[string]bool
	// namedIn and checked hold the folders in which a file was named, and those known not to be tables.
	namedIn, checked map[string]bool

	tables TableOptions
	where  lake.Filter

	files     []File
	pin       Pin
	documents []string
	// result names a kmeans result that was passed over, for the message if nothing else is found.
	result string
}

// listing is what lies under the folder that an argument starts from.
type listing struct {
	// shown is the folder as it was typed, and base its absolute location.
	shown, base string
	// pattern is the rest of a glob, and empty for a folder.
	pattern string
	// objects is keyed by the path below base.
	objects map[string]store.Object
}

func expand(ctx context.Context, st store.Reader, inputs []string, opts Options) (*expansion, error) {
	e := &expansion{
		st: st, tables: opts.Tables, realFolders: map[string]string{},
		seen: map[string]bool{}, namedIn: map[string]bool{}, checked: map[string]bool{},
	}
	if opts.Out != "" {
		location, err := store.Absolute(opts.Out)
		if err != nil {
			return nil, err
		}
		e.out = store.Resolve(location)
	}
	var err error
	e.where, err = lake.ParseFilter(opts.Tables.Where, e.today)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		if err := e.argument(ctx, input); err != nil {
			return nil, err
		}
	}
	if opts.Tables.Snapshot != "" && len(e.pin.Tables) == 0 {
		return nil, fault.Usage.Errorf("--snapshot needs a Delta or Iceberg table as INPUT")
	}
	return e, nil
}

// argument takes an input as a table in the catalog, as a file, then as a folder, and only then as a glob.
func (e *expansion) argument(ctx context.Context, input string) error {
	if input == "" {
		return fault.Usage.Errorf("an INPUT is empty")
	}
	if name, inCatalog := strings.CutPrefix(input, catalogPrefix); inCatalog {
		load := func(ctx context.Context) (*iceberg.Table, error) {
			return e.tables.Catalog.Load(ctx, name, e.tables.Patience)
		}
		return e.addTable(ctx, input, icebergTable(e.st, load))
	}
	// A shell's data/* names the markers too.
	name := path.Base(input)
	if isMarker(name) {
		return nil
	}
	if kind, _ := tableLog(name + "/"); kind != "" {
		return refuseTable(path.Dir(input), kind)
	}
	location, err := store.Absolute(input)
	if err != nil {
		return err
	}
	object, err := e.st.Stat(ctx, location)
	switch {
	case err == nil && iceberg.IsMetadataFile(name):
		load := func(ctx context.Context) (*iceberg.Table, error) { return iceberg.Load(ctx, e.st, location) }
		return e.addTable(ctx, input, icebergTable(e.st, load))
	case err == nil && object.Size > 0:
		return e.named(ctx, object, input)
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	}
	// On S3 an empty object may be the marker of a folder.
	exists := err == nil
	if exists && !store.IsS3(location) {
		return nil
	}
	l := &listing{shown: input, base: location, objects: map[string]store.Object{}}
	table, err := e.listUnlessTable(ctx, l)
	if err != nil {
		return err
	}
	if table != nil {
		return e.addTable(ctx, input, table)
	}
	if len(l.objects) == 0 && strings.ContainsAny(input, "*?[{") {
		if l, err = e.glob(ctx, input); err != nil {
			return err
		}
	}
	matches := l.matches()
	if len(matches) == 0 && !exists && !isLocalFolder(location) {
		return fault.Usage.Errorf("INPUT %s: %w", input, store.ErrNotFound)
	}
	return e.filterDataFiles(ctx, l, matches)
}

// listUnlessTable lists a folder, or returns the table that it holds. It looks for a log while it lists, so that a
// plain folder waits no longer than its listing takes, and a large table is not listed to its end.
func (e *expansion) listUnlessTable(ctx context.Context, l *listing) (*tableSource, error) {
	listCtx, stopListing := context.WithCancel(ctx)
	defer stopListing()
	listed := make(chan error)
	go func() { listed <- e.list(listCtx, l, "") }()
	table, err := tableInFolder(ctx, e.st, l.base)
	if table != nil {
		stopListing()
		<-listed //nolint:errcheck // the listing is not needed, however it ended
		return table, nil
	}
	// The listing shows any log that this process may read, and filterDataFiles then refuses the folder.
	if fault.KindOf(err) == fault.Usage {
		err = nil
	}
	return nil, cmp.Or(<-listed, err)
}

// named takes a file that an argument names. One file of a table is read as asked, but several are what
// a shell makes of table/*.parquet.
func (e *expansion) named(ctx context.Context, object store.Object, input string) error {
	root := aboveData(parent(object.Location))
	if e.namedIn[root] {
		if err := e.checkTable(ctx, root); err != nil {
			return err
		}
	}
	e.namedIn[root] = true
	return e.add(object, input)
}

func isLocalFolder(location string) bool {
	info, err := os.Stat(location)
	return err == nil && info.IsDir()
}

// list adds to the listing all that lies under one of its folders.
func (e *expansion) list(ctx context.Context, l *listing, folder string) error {
	objects, err := e.st.List(ctx, l.locate(folder))
	for _, object := range objects {
		l.objects[store.Below(l.base, object.Location)] = object
	}
	return err
}

// fetch adds to the listing a file or folder, if it is there.
func (e *expansion) fetch(ctx context.Context, l *listing, name string) error {
	object, err := e.st.Stat(ctx, l.locate(name))
	if errors.Is(err, store.ErrNotFound) {
		return e.list(ctx, l, name)
	}
	l.objects[name] = object
	return err
}

func (l *listing) locate(name string) string {
	if name == "" {
		return l.base
	}
	return store.Join(l.base, name)
}

func (e *expansion) glob(ctx context.Context, input string) (*listing, error) {
	shown, pattern := doublestar.SplitPattern(strings.TrimSuffix(input, "/"))
	if !doublestar.ValidatePattern(pattern) || store.IsS3(shown) != store.IsS3(input) {
		return nil, fault.Usage.Errorf("INPUT %s is neither a file, a folder nor a valid glob", input)
	}
	base, err := store.Absolute(shown)
	if err != nil {
		return nil, err
	}
	l := &listing{shown: shown, base: base, pattern: pattern, objects: map[string]store.Object{}}
	if shown == "." && !strings.HasPrefix(input, "./") {
		l.shown = ""
	}
	if store.IsS3(base) {
		return l, e.list(ctx, l, "")
	}
	// Listing all of a local base would make *.csv walk a whole home folder. So fetch the matches, and from the
	// folders above them whatever marks a result or a table.
	names, err := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithNoFollow())
	if err != nil {
		return nil, fault.Usage.Errorf("INPUT %s: %w", input, err)
	}
	visited := map[string]bool{}
	for _, name := range slices.Clone(names) {
		for folder := path.Dir(name); !visited[folder]; folder = path.Dir(folder) {
			visited[folder] = true
			for _, sign := range folderSigns {
				names = append(names, path.Join(folder, sign))
			}
		}
	}
	for _, name := range names {
		if name == "." {
			name = ""
		}
		if err := e.fetch(ctx, l, name); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// matches gives the sorted names that the argument covers. A glob that matches a folder covers all in it.
func (l *listing) matches() []string {
	var names []string
	for name := range l.objects {
		if l.pattern == "" || doublestar.MatchUnvalidated(l.pattern, name) ||
			doublestar.MatchUnvalidated(l.pattern+"/**", name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// show gives a name below the listing's base as the argument led to it.
func (l *listing) show(name string) string {
	if l.shown == "" || name == "" {
		return l.shown + name
	}
	return strings.TrimSuffix(l.shown, "/") + "/" + name
}

// add takes a file as input, unless --where rules it out or it was taken before under any name.
func (e *expansion) add(object store.Object, name string) error {
	if len(e.where) > 0 {
		keep, err := e.where.Keeps(name, folderPartitions(name))
		if !keep {
			return err
		}
	}
	location := e.real(object.Location)
	if e.isOutput(location) {
		return fault.Usage.Errorf("the input %s would be replaced by this job's result: choose another OUT", name)
	}
	if !e.seen[location] {
		e.seen[location] = true
		e.files = append(e.files, File{Object: object, Name: name})
	}
	return nil
}

func (e *expansion) isOutput(location string) bool {
	return e.out != "" && store.Within(e.out, location) && isResultName(store.Below(e.out, location))
}

// real is store.Resolve, at the cost of one system call for a plain file in a folder that was seen before.
func (e *expansion) real(location string) string {
	if store.IsS3(location) {
		return location
	}
	if info, err := os.Lstat(location); err != nil || !info.Mode().IsRegular() {
		return store.Resolve(location)
	}
	folder, name := filepath.Split(location)
	if _, known := e.realFolders[folder]; !known {
		e.realFolders[folder] = store.Resolve(folder)
	}
	return filepath.Join(e.realFolders[folder], name)
}
