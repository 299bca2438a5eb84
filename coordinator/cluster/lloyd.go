package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/result"
)

// Fit is a run of an iteration. It holds all that is needed to go on.
type Fit struct {
	Centroids Matrix
	History   []result.Iteration
	Converged bool
}

// Loop says when an iteration stops, and who watches it.
type Loop struct {
	MaxIter int
	// Tolerance is the summed squared shift at which the centroids count as still.
	Tolerance float64
	// Watch, if set, is called after each iteration. Moved is for display only.
	Watch func(fit *Fit, moved int64) error
}

// Lloyd runs Lloyd's algorithm: give each row to its nearest centroid, move each centroid to the mean of its
// rows, and repeat. It returns the sizes of the clusters around the final centroids.
func Lloyd(ctx context.Context, data Data, fit *Fit, loop Loop) ([]int64, error) {
	clusters := newPartition(data)
	if err := lloyd(ctx, clusters, fit, loop); err != nil {
		return nil, err
	}
	var err error
	if fit.Centroids, err = clusters.fillAll(ctx, fit.Centroids); err != nil {
		return nil, err
	}
	return clusters.total.Sizes, nil
}

func lloyd(ctx context.Context, clusters *partition, fit *Fit, loop Loop) error {
	for loop.goesOn(fit) {
		if err := clusters.assign(ctx, fit.Centroids); err != nil {
			return err
		}
		next := clusters.means.Clone()
		refilled, err := clusters.refill(ctx, fit.Centroids, next)
		if err != nil {
			return err
		}
		if err := loop.advance(fit, next, refilled, clusters.moved); err != nil {
			return err
		}
	}
	return nil
}

func (l Loop) goesOn(fit *Fit) bool { return !fit.Converged && len(fit.History) < l.MaxIter }

// advance moves the fit to its next centroids.
func (l Loop) advance(fit *Fit, next Matrix, refilled int, moved int64) error {
	shift := sum(gaps(fit.Centroids, next))
	fit.Centroids = next
	fit.History = append(fit.History, result.Iteration{Shift: shift, Refilled: refilled})
	fit.Converged = shift <= l.Tolerance && refilled == 0
	if l.Watch == nil {
		return nil
	}
	return l.Watch(fit, moved)
}
