package dataset

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// Databricks writes files straight into their folder, with the id of the write in each name. It puts _started_ID
// beside them first and _committed_ID last, which lists the files that the write added and those that it replaced.
// The files of a failed write, and those that were replaced, stay until the folder is vacuumed.

var writeID = regexp.MustCompile(`^part-\d+-tid-(\d+)-`)

// commits is what the markers in one folder say.
type commits struct {
	// begun holds the ids of the writes that have a marker of either kind.
	begun          map[string]bool
	added, removed map[string]bool
}

// dropUncommitted removes the files that Databricks itself would not read. A file that is the whole input is read
// as asked.
func (e *expansion) dropUncommitted(ctx context.Context) error {
	if len(e.files) < 2 {
		return nil
	}
	folders := map[string]*commits{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(remoteInspectors)
	for _, file := range e.files {
		folder := parent(file.Location)
		if file.inTable == nil && folders[folder] == nil && writeID.MatchString(path.Base(file.Location)) {
			markers := &commits{begun: map[string]bool{}, added: map[string]bool{}, removed: map[string]bool{}}
			folders[folder] = markers
			group.Go(func() error { return markers.read(ctx, e.st, folder) })
		}
	}
	err := group.Wait()
	if err != nil {
		return err
	}
	e.files = slices.DeleteFunc(e.files, func(file File) bool {
		markers := folders[parent(file.Location)]
		drop := file.inTable == nil && markers != nil && markers.hides(path.Base(file.Location))
		if drop {
			e.documents = append(e.documents, file.Name)
		}
		return drop
	})
	return nil
}

func (c *commits) read(ctx context.Context, st store.Reader, folder string) error {
	objects, err := st.List(ctx, folder)
	if fault.KindOf(err) == fault.Usage {
		return nil // The right to read some files need not extend to listing their folder.
	}
	if err != nil {
		return err
	}
	for _, object := range objects {
		name := store.Below(folder, object.Location)
		id, isStart := strings.CutPrefix(name, "_started_")
		if isStart {
			c.begun[id] = true
		}
		id, isCommit := strings.CutPrefix(name, "_committed_")
		if isCommit && object.Size > 0 {
			err = c.readCommit(ctx, st, object.Location, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *commits) readCommit(ctx context.Context, st store.Reader, location, id string) error {
	text, _, err := st.Get(ctx, location)
	if err != nil {
		return err
	}
	var commit struct {
		Added   []string `json:"added"`
		Removed []string `json:"removed"`
	}
	err = json.Unmarshal(text, &commit)
	if err != nil {
		return fault.Data.Errorf("%s should list the files of a Databricks write, but is damaged: %w", location, err)
	}
	c.begun[id] = true
	for _, name := range commit.Added {
		c.added[name] = true
	}
	for _, name := range commit.Removed {
		c.removed[name] = true
	}
	return nil
}

// hides reports whether a file was replaced, or belongs to a write that did not commit it. A write with no marker
// left has been committed and vacuumed.
func (c *commits) hides(name string) bool {
	id := writeID.FindStringSubmatch(name)
	return c.removed[name] || id != nil && c.begun[id[1]] && !c.added[name]
}
