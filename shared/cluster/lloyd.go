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
	clusters := newPartition(data, fit.Centroids)
	if err := lloyd(ctx, clusters, fit, loop); err != nil {
		return nil, err
	}
	err := clusters.fillAll(ctx)
	fit.Centroids = clusters.centroids
	return clusters.sizes(), err
}

func lloyd(ctx context.Context, clusters *partition, fit *Fit, loop Loop) error {
	for loop.goesOn(fit) {
		if err := clusters.assign(ctx); err != nil {
			return err
		}
		refilled, err := clusters.refill(ctx)
		if err != nil {
			return err
		}
		shift := clusters.move()
		if err := loop.record(fit, clusters, result.Iteration{Shift: shift, Refilled: refilled}); err != nil {
			return err
		}
	}
	return nil
}

func (l Loop) goesOn(fit *Fit) bool { return !fit.Converged && len(fit.History) < l.MaxIter }

// record adds an iteration to the fit.
func (l Loop) record(fit *Fit, clusters *partition, iteration result.Iteration) error {
	fit.Centroids = clusters.centroids
	fit.History = append(fit.History, iteration)
	fit.Converged = iteration.Shift <= l.Tolerance && iteration.Refilled == 0
	if l.Watch == nil {
		return nil
	}
	return l.Watch(fit, clusters.moved)
}
