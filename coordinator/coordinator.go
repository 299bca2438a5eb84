// Package coordinator runs one job: it plans the input, claims the output folder, drives the algorithm over a
// fleet of workers, and publishes the result. It may import the packages below it and shared, and never worker.
package coordinator

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/coordinator/outdir"
	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
)

// Coordinator holds what a job needs and what cannot change its result.
type Coordinator struct {
	Store store.Store
	// Conn leads to the workers, of which a job waits for Workers.
	Conn    *wire.Conn
	Workers int
	// ExchangeAbove is as in cluster.Pool.
	ExchangeAbove int64
	Overwrite     bool
	Threads       int
	// Patience is how long a service may stay away. The lease on OUT and the time between checkpoints follow it.
	Patience time.Duration
	// Reserve sets memory aside for the coordinator's own work, or refuses.
	Reserve func(bytes int64) (release func(), err error)
	Version string
	// Log's warnings also reach model.json, if it is an hclog.InterceptLogger.
	Log   hclog.Logger
	Watch Watcher
}

// Watcher follows a job, for display.
type Watcher interface {
	Phase(name string)
	// Advanced reports the rows that the current pass has covered. It may be called from another goroutine.
	Advanced(done, total int64)
	Iterated(k, iteration int, moved int64, shift float64)
	Workers(count int)
}

// Job names what to compute, and where to.
type Job struct {
	Inputs   []string
	Out      string
	Settings result.Settings
	// MaxDrift is --max-drift: 0 for the default, and +Inf for off. It is no part of the job's identity, so a job that
	// was forced is finished for the same command without it.
	MaxDrift float64 `json:"-"`
	// Catalog holds secrets, so it is never encoded.
	Catalog dataset.Catalog `json:"-"`
}

// run is one attempt at a job.
type run struct {
	*Coordinator
	Job
	id      string
	model   *result.Model
	plan    *dataset.Plan
	pin     pinning
	dir     *outdir.Dir
	fleet   *fleet.Fleet
	workers atomic.Int64
	// marks holds the matches that dedup found, for the last pass.
	marks []exchange.Object
	// published is the result, once there is one.
	published *result.Snapshot

	warnings *warningLog

	phase      string
	phaseStart time.Time
}

func (c *Coordinator) newRun(command string, job Job) *run {
	model := &result.Model{FormatVersion: result.FormatVersion, Command: command, Version: c.Version, Settings: job.Settings}
	return &run{Coordinator: c, Job: job, id: digest(job), model: model}
}

// attempt calls work, and then tells the workers and OUT how that ended.
func (c *Coordinator) attempt(
	ctx context.Context, command string, job Job, work func(context.Context, *run) error,
) (*result.Snapshot, error) {
	if job.Out == "" {
		return nil, fault.Usage.Errorf("-o is required: the folder to write to")
	}
	var err error
	if job.Out, err = store.Absolute(job.Out); err != nil {
		return nil, err
	}
	r := c.newRun(command, job)
	r.warnings = collectWarnings(c.Log)
	defer r.warnings.stop()
	err = errors.Join(
		need(len(job.Inputs) > 0, command+" needs INPUT"),
		need(job.MaxDrift == 0 || job.MaxDrift > 1, "--max-drift must be a number above 1, or off"),
	)
	if err == nil {
		err = work(ctx, r)
	}
	if errors.Is(err, outdir.ErrFinished) {
		c.Log.Info("this job is already finished", "output", job.Out)
		r.published, err = result.ReadSnapshot(ctx, c.Store, job.Out)
	}
	if err != nil && r.dir != nil && r.dir.Context().Err() != nil {
		err = context.Cause(r.dir.Context())
	}
	if r.fleet != nil {
		r.fleet.Close(err)
	} else {
		fleet.Dismiss(c.Conn, r.id, err)
	}
	if r.dir != nil {
		r.dir.Release(err)
	}
	if err != nil {
		return nil, err
	}
	r.published.Model.Path = job.Out
	return r.published, nil
}

// enter starts a phase, and adds the time of the one before to the model.
func (r *run) enter(phase string) {
	if r.phase != "" {
		i := slices.IndexFunc(r.model.Phases, func(p result.Phase) bool { return p.Name == r.phase })
		if i < 0 {
			i, r.model.Phases = len(r.model.Phases), append(r.model.Phases, result.Phase{Name: r.phase})
		}
		r.model.Phases[i].Seconds += time.Since(r.phaseStart).Seconds()
	}
	r.phase, r.phaseStart = phase, time.Now()
	r.Watch.Phase(phase)
}

func (r *run) readOptions(selection dataset.Selection) dataset.Options {
	options := dataset.Options{Selection: selection, Out: r.Out, CSV: csvOptions(&r.Settings), NA: r.Settings.NA, Tables: r.tableOptions()}
	options.CSV.Missing = r.Settings.NA
	return options
}

// open plans the input.
func (r *run) open(ctx context.Context, selection dataset.Selection) error {
	plan, err := r.planPinned(ctx, selection)
	if err != nil {
		return err
	}
	r.usePlan(plan)
	return nil
}

// usePlan makes plan the job's, and records its rows and features in the model.
func (r *run) usePlan(plan *dataset.Plan) {
	m := r.model
	r.plan, m.Preprocessing.Encoding = plan, plan.Encoding
	if !plan.Encoding.IsZero() {
		m.FormatVersion = result.ExtendedFormatVersion
	}
	m.Rows, m.Columns, m.Vector, m.Dims, m.IDs = plan.Rows, plan.Columns, plan.Vector, plan.Dims, plan.IDs
	m.LeftOut, m.Inputs = nil, nil
	for _, column := range plan.LeftOut {
		m.LeftOut = append(m.LeftOut, result.LeftOut(column))
	}
	for _, file := range plan.Files {
		m.Inputs = append(m.Inputs, store.Object{Location: file.Name, Size: file.Size, ETag: file.ETag})
	}
}

// claim takes OUT, and returns a context that ends if the claim is lost. Given identifies what the job has read
// beside its input.
func (r *run) claim(ctx context.Context, given uint64) (_ context.Context, err error) {
	fingerprints := r.fingerprints(r.model, given)
	r.model.Fingerprint = fingerprints[0]
	r.dir, err = outdir.Claim(ctx, r.Store, r.Out, outdir.Options{
		Fingerprint: fingerprints[0], EarlierFingerprints: fingerprints[1:],
		Pin: r.pinToClaim(), Overwrite: r.Overwrite, Log: r.Log,
		Lease: min(outdir.DefaultLease, r.Patience/4), Warnings: r.warnings.all,
	})
	if err != nil {
		return nil, err
	}
	return r.dir.Context(), nil
}

// startWorkers gathers workers for the current plan, in place of any for an earlier one. They set memory aside for the
// expected operations, and for the last pass.
func (r *run) startWorkers(ctx context.Context, job pass.Job, expected ...pass.Operation) (err error) {
	if err := r.checkDescribed(job.K); err != nil {
		return err
	}
	r.enter("connect")
	if r.fleet != nil {
		r.fleet.Release()
	}
	job.Plan, job.Cosine, job.Missing = r.plan, r.Settings.Metric == Cosine, pass.Missing(r.Settings.Missing)
	job.Exchange, job.OneProcess = r.exchange().Folder, r.Conn.Embedded()
	job.Prefers = r.Settings.Prefer != ""
	job.Expect(slices.Concat(expected, r.dedupOperations(), r.lastOperations())...)
	r.fleet, err = fleet.Start(ctx, r.Conn, &job, fleet.Options{
		JobID: r.id, Epoch: r.dir.Epoch(), Workers: r.Workers, Patience: r.Patience, Log: r.Log,
		Output:   wire.Output{Claim: r.dir.ClaimFile(), Scratch: job.Exchange, Model: store.Join(r.Out, result.ModelName)},
		Progress: r.Watch.Advanced, Members: r.countWorkers,
	})
	return err
}

func (r *run) countWorkers(count int) {
	r.workers.Store(int64(count))
	r.Watch.Workers(count)
}

// exchange lies in the staging folder, so that it is removed with that, however the attempt ends.
func (r *run) exchange() exchange.Exchange {
	return exchange.Exchange{Store: r.Store, Folder: store.Join(r.dir.Staging(), "_exchange")}
}

// pool describes the workers, unless the only one is in this process.
func (r *run) pool() *cluster.Pool {
	if r.Conn.Embedded() {
		return nil
	}
	return &cluster.Pool{Workers: func() int { return int(r.workers.Load()) }, Above: r.ExchangeAbove}
}

func digest[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // plain data, whose numbers have been checked to be finite
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
