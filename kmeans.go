// Package kmeans clusters Parquet, Arrow, CSV and .npy files, and Delta and Iceberg tables, in local folders or S3.
// It is the library behind the command of the same name, and gives the same bits.
//
// [Fit] and [Predict] run a job and publish its result. [Load] opens a result, and [Model.Assign] labels one row.
// Jobs may run side by side. The package changes nothing in the process as a whole, unless
// [Resources.TuneRuntime] asks for it.
//
// This is the module's only public package. The others may change in any release.
package kmeans

import (
	"context"
	"runtime/debug"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// Fit clusters the rows, labels each, and publishes the result in options.Output.
// Calling it again with the same options resumes the job, or only returns the model if the job is finished.
func Fit(ctx context.Context, options FitOptions) (*Model, error) {
	return options.run(ctx, func(c *coordinator.Coordinator) (*result.Snapshot, error) {
		return c.Fit(ctx, options.job())
	})
}

// Predict labels new rows with a finished result, and publishes that as a result of its own in options.Output.
func Predict(ctx context.Context, options PredictOptions) (*Model, error) {
	return options.run(ctx, func(c *coordinator.Coordinator) (*result.Snapshot, error) {
		return c.Predict(ctx, options.Model, options.job(), options.apply)
	})
}

// Preview is what a job would read: its Rows, Files, Columns and Dims, the columns that are LeftOut, and the
// WorkerBytes and CoordinatorBytes of memory that it needs.
type Preview = coordinator.Preview

// PreviewFit plans a fit, as --dry-run does. It needs no Output, reaches no workers and writes nothing.
func PreviewFit(ctx context.Context, options FitOptions) (*Preview, error) {
	return options.newCoordinator(options.withDefaults()).PreviewFit(ctx, options.job())
}

// PreviewPredict is [PreviewFit] for [Predict].
func PreviewPredict(ctx context.Context, options PredictOptions) (*Preview, error) {
	return options.newCoordinator(options.withDefaults()).PreviewPredict(ctx, options.Model, options.job(), options.apply)
}

// Load opens the result at location, or the latest one if location is the folder of a series.
func Load(ctx context.Context, location string) (*Model, error) {
	return LoadWith(ctx, location, S3Access{})
}

// LoadWith is [Load] for a result in a public or a requester-pays bucket.
func LoadWith(ctx context.Context, location string, access S3Access) (*Model, error) {
	st := store.New(Resources{S3Access: access}.storeOptions())
	model, centroids, folder, err := result.Load(ctx, st, location)
	if err != nil {
		return nil, err
	}
	return newModel(&result.Snapshot{Folder: folder, Model: model, Centroids: centroids}), nil
}

// Kind says what a caller can do about an error. Its value is the command's exit code for that error.
type Kind int

const (
	// InternalError is any error of no other kind. That of a context that has ended is one, so test for it first.
	InternalError = Kind(fault.Internal)
	// UsageError is a wrong option, path or credential. Trying again will not help.
	UsageError = Kind(fault.Usage)
	// DataError is bad input. Trying again will not help.
	DataError = Kind(fault.Data)
	// UnavailableError is a service, worker or disk that was out of reach or full. The same call resumes the job.
	UnavailableError = Kind(fault.Unavailable)
)

// ErrDrift is the [DataError] of a job whose input has drifted past MaxDrift.
var ErrDrift = coordinator.ErrDrift

// KindOf returns the kind of an error from this package, even if it has been wrapped. For nil it returns 0.
func KindOf(err error) Kind {
	if err == nil {
		return 0
	}
	return Kind(fault.KindOf(err))
}

// version is set by the release build.
var version string

// Version returns the version of this module, which results record.
func Version() string {
	build, known := debug.ReadBuildInfo()
	if version != "" || !known {
		return version
	}
	for _, module := range build.Deps {
		if module.Path == "github.com/kmeans/kmeans" {
			return module.Version
		}
	}
	return build.Main.Version
}
