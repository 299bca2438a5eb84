package result

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// headingBytes is enough of a model.json to hold its heading.
	headingBytes = 1024
	// Many headings are read at once, which hides the store's latency when a series has years of results.
	// Whole models can be large, so fewer of those are.
	parallelHeadings, parallelModels = 200, 4
)

// Series is the fits that a location stands for, in the order of their places.
type Series struct {
	store store.Reader
	// Folder is absolute. IsResult says that it holds a result itself, which is then the only entry.
	Folder   string
	IsResult bool
	entries  []entry
}

// entry is what the start of one model.json says.
type entry struct {
	folder string
	isFit  bool
	place  Place
	// nextID is 0 if the fit did not record it.
	nextID int32
	// damage is the error to give if the entry is chosen.
	damage error
}

// ReadSeries finds the fits directly in location or, where out lies deeper in it (results/2027/01/04), as deep as
// out does. Results at other depths belong to other series. Out is absolute, or empty.
func ReadSeries(ctx context.Context, st store.Reader, location, out string) (*Series, error) {
	folder, err := absoluteFolder(location)
	if err != nil {
		return nil, err
	}
	s := &Series{store: st, Folder: folder}
	self, found, err := s.readEntry(ctx, folder)
	if err != nil {
		return nil, err
	}
	if found {
		s.IsResult, s.entries = true, []entry{self}
		return s, nil
	}
	folders, err := s.folders(ctx, out)
	if err != nil {
		return nil, err
	}
	s.entries = make([]entry, len(folders))
	err = store.InParallel(ctx, parallelHeadings, folders, func(ctx context.Context, i int, folder string) (err error) {
		s.entries[i], _, err = s.readEntry(ctx, folder)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return !e.isFit })
	err = s.placeDamaged(ctx)
	slices.SortStableFunc(s.entries, func(a, b entry) int { return a.place.compare(b.place) })
	return s, err
}

// Holds reports whether an absolute folder is the series' own, or lies in it.
func (s *Series) Holds(folder string) bool {
	return store.Within(store.Resolve(s.Folder), store.Resolve(folder))
}

// folders lists the folders in which the series' results may lie. It does not list their files.
func (s *Series) folders(ctx context.Context, out string) ([]string, error) {
	depth := 1
	if out != "" && s.Holds(out) {
		depth = strings.Count(store.Resolve(out), "/") - strings.Count(store.Resolve(s.Folder), "/")
	}
	folders := []string{s.Folder}
	for range depth {
		below := make([][]string, len(folders))
		err := store.InParallel(ctx, parallelHeadings, folders, func(ctx context.Context, i int, folder string) (err error) {
			below[i], err = s.store.Folders(ctx, folder)
			return err
		})
		if err != nil {
			return nil, err
		}
		folders = slices.Concat(below...)
	}
	return folders, nil
}

// readEntry reports whether the folder has a model.json. The file may still be another program's.
func (s *Series) readEntry(ctx context.Context, folder string) (e entry, found bool, err error) {
	h, ours, err := readHeading(ctx, s.store, folder)
	if errors.Is(err, store.ErrNotFound) {
		return entry{}, false, nil
	} else if err != nil {
		return entry{}, false, err
	}
	e = entry{folder: folder, nextID: h.NextID, place: Place{AsOf: TimeInName(s.Folder, folder)}}
	if ours && !h.Finished.IsZero() && h.Command != "" {
		e.isFit = h.Command != "predict" && h.Command != "dedup"
		e.place = Place{firstSet(h.AsOf, e.place.AsOf, h.Finished), firstSet(h.FirstFinished, h.Finished)}
		return e, true, nil
	}
	e.isFit, err = hasCentroids(ctx, s.store, folder)
	if e.isFit {
		e.damage = fault.Data.Errorf("%s is %w: restore it, or remove its folder", store.Join(folder, ModelName), ErrDamaged)
	}
	return e, true, err
}

// readHeading reads only the start of model.json, unless some other program has laid the file out anew.
func readHeading(ctx context.Context, st store.Reader, folder string) (h heading, ours bool, err error) {
	location := store.Join(folder, ModelName)
	data, err := st.GetStart(ctx, location, headingBytes)
	if err != nil {
		return h, false, err
	}
	start, _, _ := bytes.Cut(data, []byte(",\n  \"k\":"))
	h, ours = decodeHeading(slices.Concat(start, []byte("}")))
	if ours {
		return h, true, nil
	}
	data, _, err = st.Get(ctx, location)
	h, ours = decodeHeading(data)
	return h, ours, err
}

func firstSet(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

// unknownTime is the place of a damaged result that nothing shows to be older than the others.
var unknownTime = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)

// placeDamaged puts each damaged result that has no date in its name just before a result that followed it.
func (s *Series) placeDamaged(ctx context.Context) error {
	unplaced := map[string]*Place{}
	for i, e := range s.entries {
		if e.place.AsOf.IsZero() {
			s.entries[i].place.AsOf = unknownTime
			unplaced[path.Base(e.folder)] = &s.entries[i].place
		}
	}
	if len(unplaced) == 0 {
		return nil
	}
	sound := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.damage != nil })
	return s.visitModels(ctx, sound, func(follower entry, m *Model) {
		if m.Drift == nil {
			return
		}
		place := unplaced[path.Base(m.Drift.Previous)]
		if place != nil && follower.place.AsOf.Before(place.AsOf) {
			place.AsOf = follower.place.AsOf.Add(-time.Nanosecond)
		}
	})
}

// PlaceOf returns the place of the fit in an absolute folder, which need not lie in the series.
// It returns the zero Place if the folder holds no fit, or one whose place is not known.
func (s *Series) PlaceOf(ctx context.Context, folder string) (Place, error) {
	i := slices.IndexFunc(s.entries, isIn(folder))
	if i >= 0 && s.entries[i].place.AsOf != unknownTime {
		return s.entries[i].place, nil
	}
	return ReadPlace(ctx, s.store, folder)
}

// ReadPlace is Series.PlaceOf for a fit that belongs to no known series.
func ReadPlace(ctx context.Context, st store.Reader, folder string) (Place, error) {
	e, _, err := (&Series{store: st}).readEntry(ctx, folder)
	if !e.isFit {
		return Place{}, err
	}
	return e.place, err
}

func isIn(folder string) func(entry) bool {
	resolved := store.Resolve(folder)
	return func(e entry) bool { return store.Resolve(e.folder) == resolved }
}

// Neighbour returns the folder of the result that a fit into out, at place, takes its ids from. That is the latest
// one before place, or if there is none the earliest after it. It returns "" if the series has no other result.
// A place with no FirstFinished comes after all others with its AsOf.
func (s *Series) Neighbour(place Place, out string) (folder string, isLater bool, err error) {
	if s.IsResult {
		return s.Folder, false, s.entries[0].damage
	}
	others := slices.DeleteFunc(slices.Clone(s.entries), isIn(out))
	if len(others) == 0 {
		return "", false, nil
	}
	if last := others[len(others)-1]; last.place.AsOf.Equal(unknownTime) {
		return "", false, last.damage
	}
	place.FirstFinished = firstSet(place.FirstFinished, unknownTime)
	before, _ := slices.BinarySearchFunc(others, place, func(e entry, place Place) int { return e.place.compare(place) })
	chosen := others[max(before-1, 0)]
	return chosen.folder, before == 0, chosen.damage
}

// RecordedNextID returns an id above those of every fit that recorded its next id.
func (s *Series) RecordedNextID() (next int32) {
	for _, e := range s.entries {
		next = max(next, e.nextID)
	}
	return next
}

// NextID returns an id above all that the series has used. It reads the whole of each model that did not record one.
func (s *Series) NextID(ctx context.Context) (int32, error) {
	next := s.RecordedNextID()
	unrecorded := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.nextID > 0 })
	err := s.visitModels(ctx, unrecorded, func(_ entry, m *Model) { next = max(next, m.UnusedID()) })
	return next, err
}

// UnusedID returns an id above all that the model knows of.
func (m *Model) UnusedID() int32 {
	next := max(m.NextID, m.Clusters[m.K-1]+1)
	if m.Drift != nil {
		for _, gone := range m.Drift.Vanished {
			next = max(next, gone.Cluster+1)
		}
	}
	return next
}

// visitModels reads the entries' models, and calls visit for one at a time. It passes over those that are unusable.
func (s *Series) visitModels(ctx context.Context, entries []entry, visit func(entry, *Model)) error {
	var mu sync.Mutex
	return store.InParallel(ctx, parallelModels, entries, func(ctx context.Context, _ int, e entry) error {
		model, err := ReadModel(ctx, s.store, e.folder)
		for _, unusable := range []error{ErrDamaged, ErrForeign, ErrNewer, store.ErrNotFound} {
			if errors.Is(err, unusable) {
				return nil
			}
		}
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		visit(e, model)
		return nil
	})
}
