package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// Fit is a run of an iteration. It holds all that is needed to go on.
type Fit struct {
	// Centroids is up to date when the run ends, and when it is saved.
	Centroids Matrix
	History   []result.Iteration
	Converged bool
	// Pricing is empty unless the sizes have a cap.
	Pricing Pricing

	// means is set if the loop was asked for them and had them at hand.
	means *clusterMeans
}

// Loop says when an iteration stops, and who follows it.
type Loop struct {
	MaxIter int
	// Tolerance is the summed squared shift at which the centroids count as still.
	Tolerance float64
	// Watch, if set, is called after each iteration. Moved is for display only.
	Watch func(fit *Fit, moved int64)
	// Checkpoint may be nil.
	Checkpoint Checkpoint
	// WantsMeans asks Lloyd for the means of the final clusters, which spares Score a sum of all rows.
	WantsMeans bool
}

// Checkpoint stores the state of long work, from time to time.
type Checkpoint interface {
	// Due reports whether it is time to bring the state up to date and save it.
	Due() bool
	Save(ctx context.Context) error
}

// Lloyd runs Lloyd's algorithm: give each row to its nearest centroid, move each centroid to the mean of its
// rows, and repeat. It returns the sizes of the clusters around the final centroids.
func Lloyd(ctx context.Context, data Data, fit *Fit, loop Loop) (sizes []int64, err error) {
	if loop.goesOn(fit) {
		clusters, err := newPartition(ctx, data, fit.Centroids)
		if err != nil {
			return nil, err
		}
		defer clusters.reducer.close(ctx)
		fit.Centroids = Matrix{} // the partition has them now, and a second copy would only take memory
		if err := lloyd(ctx, clusters, fit, loop); err != nil {
			return nil, err
		}
		if loop.WantsMeans && !data.Cosine {
			means, err := clusters.means(ctx)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(clusters.clusters, func(c op.Change) bool { return c.Members == 0 }) {
				fit.means = means // otherwise the centroids are about to change
			}
		}
	}
	fit.Centroids, sizes, err = data.fillAll(ctx, fit.Centroids)
	return sizes, err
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
		shift := clusters.move(ctx)
		if err := loop.record(ctx, fit, clusters, result.Iteration{Shift: shift, Refilled: refilled}); err != nil {
			return err
		}
	}
	return nil
}

func (l Loop) goesOn(fit *Fit) bool { return !fit.Converged && len(fit.History) < l.MaxIter }

// record adds an iteration to the fit.
func (l Loop) record(ctx context.Context, fit *Fit, clusters *partition, iteration result.Iteration) (err error) {
	fit.History = append(fit.History, iteration)
	fit.Converged = iteration.Shift <= l.Tolerance && iteration.Refilled == 0
	if l.Watch != nil {
		l.Watch(fit, clusters.moved)
	}
	due := l.Checkpoint != nil && l.Checkpoint.Due()
	if due || !l.goesOn(fit) {
		fit.Centroids, err = clusters.reducer.matrix(ctx)
	}
	if due && err == nil {
		err = l.Checkpoint.Save(ctx)
	}
	return err
}
