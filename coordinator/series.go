package coordinator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// seriesState is what a fit learns of its series when it first starts. The checkpoint keeps it, so that a resumed
// fit has the same place and follows the same result.
type seriesState struct {
	// Place has a FirstFinished only if the fit replaces another.
	Place result.Place
	// Latest is the last result before that place, if there is one. If all come after it, Latest is the first of
	// those, and IsLater is set.
	Latest  *result.Snapshot
	IsLater bool
	// NextID is above the ids that the series is known to have used.
	NextID int32
	// DependsOnOut says that some of this came from the result in OUT, which publishing removes.
	DependsOnOut bool
}

// readSeries finds the fit's place, and the result that --previous stands for.
func (f *fitting) readSeries(ctx context.Context) (*seriesState, error) {
	if f.Settings.Previous == "" {
		replaced, err := result.ReadPlace(ctx, f.Store, f.Out)
		return &seriesState{Place: f.place("", replaced)}, err
	}
	series, err := result.ReadSeries(ctx, f.Store, f.Settings.Previous, f.Out)
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	replaced, err := series.PlaceOf(ctx, f.Out)
	if err != nil {
		return nil, err
	}
	state := &seriesState{Place: f.place(series.Folder, replaced), NextID: series.RecordedNextID(), DependsOnOut: !replaced.AsOf.IsZero()}
	folder, isLater, err := series.Neighbour(state.Place, f.Out)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--previous: %w", err)
	case folder == "" && (f.Out == "" || series.Holds(f.Out)): // A dry run needs no OUT.
		return state, nil
	case folder == "":
		return nil, fault.Usage.Errorf("--previous %s holds no finished fit. Check its name; to start a series, give the folder that -o lies in",
			f.Settings.Previous)
	}
	latest, err := result.ReadSnapshot(ctx, f.Store, folder)
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	state.Latest, state.IsLater = latest.Essentials(), isLater
	state.NextID = max(state.NextID, latest.Model.UnusedID())
	state.DependsOnOut = state.DependsOnOut || store.Resolve(folder) == store.Resolve(f.Out)
	return state, nil
}

// place takes the first that is known of --as-of, the date in OUT's name, the place of the result in OUT, and now.
func (f *fitting) place(series string, replaced result.Place) result.Place {
	given, _ := result.ParseAsOf(f.Settings.AsOf) // checked before, and zero if it is empty
	times := []time.Time{given, result.TimeInName(series, f.Out), replaced.AsOf, time.Now().UTC()}
	first := slices.IndexFunc(times, func(t time.Time) bool { return !t.IsZero() })
	return result.Place{AsOf: times[first], FirstFinished: replaced.FirstFinished}
}

// unusedID returns the lowest id above all that the series has used. It looks again, since other runs may have
// finished while this one ran.
func (f *fitting) unusedID(ctx context.Context) (int32, error) {
	series, err := result.ReadSeries(ctx, f.Store, f.Settings.Previous, f.Out)
	if err != nil {
		return 0, err
	}
	next, err := series.NextID(ctx)
	return max(next, f.saved.Series.NextID), err
}
