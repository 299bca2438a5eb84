package coordinator

import (
	"context"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// Override changes the settings that predict takes from its flags. The others stay as they were for the fit.
type Override func(*result.Settings)

// Predict labels the job's input with the model at location, and publishes that as a result of its own.
// The job's settings come from the model.
func (c *Coordinator) Predict(ctx context.Context, location string, job Job, override Override) (*result.Snapshot, error) {
	return c.attempt(ctx, "predict", job, func(ctx context.Context, r *run) error {
		r.enter("plan")
		fitted, values, folder, err := result.Load(ctx, r.Store, location)
		if err != nil {
			return err
		}
		if store.Resolve(folder) == store.Resolve(r.Out) {
			return fault.Usage.Errorf("%s holds the model: give -o another folder", r.Out)
		}
		selection, err := r.inherit(fitted, override)
		if err != nil {
			return err
		}
		r.model.FittedIn = folder
		given := xxh3.HashString(fitted.Fingerprint + fitted.Checksum)
		if err := r.checkFinished(ctx, func(*result.Model) (uint64, error) { return given, nil }); err != nil {
			return err
		}
		if err := r.openFor(ctx, fitted, selection); err != nil {
			return err
		}
		if ctx, err = r.claim(ctx, given); err != nil {
			return err
		}
		return r.predict(ctx, &result.Snapshot{Folder: folder, Model: fitted, Centroids: values})
	})
}

// openFor plans the input, which must have the model's features.
func (r *run) openFor(ctx context.Context, fitted *result.Model, selection dataset.Selection) error {
	err := r.open(ctx, selection)
	if err == nil && (r.plan.Dims != fitted.Dims || r.plan.Vector != fitted.Vector) {
		return fault.Data.Errorf("%s: %q has %d dimensions, but the model has %d",
			r.plan.Files[0].Name, r.plan.Columns, r.plan.Dims, fitted.Dims)
	}
	return err
}

// inherit takes from a fit what predict keeps. The fit's ids, weights, and kept and described columns are used if the
// new input has them.
func (r *run) inherit(fitted *result.Model, override Override) (dataset.Selection, error) {
	s := fitted.Settings
	s.ByCluster, s.Similarity, s.Prefer, s.Probes = false, 0, "", 0
	override(&s)
	// These two chose the fit's rows, and say nothing about new ones.
	s.Snapshot, s.Where = r.Settings.Snapshot, r.Settings.Where
	var given result.Settings
	override(&given)
	optional := []string{s.Weights}
	if given.ID == nil {
		optional = append(optional, s.ID...)
	}
	if given.Keep == nil {
		optional = append(optional, s.Keep...)
	}
	if given.Describe == nil {
		optional = append(optional, s.Describe...)
	}
	err := errors.Join(checkLabelling(&s), checkNearest(s.Nearest, fitted.K), need(s.Missing != string(pass.Fill) || len(fitted.Preprocessing.Fill) > 0,
		"--missing mean needs a model that was fitted with it"))

	m := r.model
	r.Settings, m.Settings, m.Preprocessing, m.K, m.Clusters = s, s, fitted.Preprocessing, fitted.K, fitted.Clusters
	m.Converged, m.Outliers, m.Tree = fitted.Converged, fitted.Outliers, fitted.Tree
	return dataset.Selection{
		Columns: fitted.Numbers(), Categories: fitted.Preprocessing.Categories, FromModel: true,
		Log: loggedColumns(fitted), IDs: s.ID, Keep: s.Keep, Describe: s.Describe, Weights: s.Weights, Optional: optional,
	}, err
}

func (r *run) predict(ctx context.Context, fitted *result.Snapshot) error {
	r.usePrices(fitted.Model.Prices)
	r.notePassedOver()
	centroids := cluster.Matrix{Values: fitted.Centroids, Dims: fitted.Model.Dims}
	scaled := toSpace(centroids, r.model.Preprocessing)
	if err := checkCentroids(scaled.Values, r.plan.Layout, "the model"); err != nil {
		return err
	}
	release, err := r.Reserve(r.descriptionMemory(centroids.Len()))
	if err != nil {
		return err
	}
	defer release()
	if err := r.startWorkers(ctx, pass.Job{K: centroids.Len(), OnePass: true, Priced: len(fitted.Model.Prices) > 0}); err != nil {
		return err
	}
	r.enter("label")
	data, spread := r.data().WithPrices(fitted.Model.Prices), cluster.SpreadOf(scaled, nil)
	data.Space.Centre, data.Space.Radius = spread.Centre, spread.Radius()
	labelled, err := r.label(ctx, data, scaled, nil, op.Moves{})
	if err != nil {
		return err
	}
	if err := r.checkFilledVectors(ctx); err != nil {
		return err
	}
	if err := r.checkBatch(fitted); err != nil {
		return err
	}
	return r.publish(ctx, centroids, labelled)
}

func loggedColumns(fitted *result.Model) []string {
	var columns []string
	for _, j := range fitted.Preprocessing.Log {
		columns = append(columns, fitted.Columns[min(j, len(fitted.Columns)-1)])
	}
	return slices.Compact(columns) // A vector has one name for all its dimensions.
}
