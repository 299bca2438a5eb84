package coordinator

import (
	"context"
	"fmt"
	"slices"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// Preview is what a job would read, as far as planning can tell. Its keys are those of model.json, but for the memory.
type Preview struct {
	Command string           `json:"command"`
	Rows    int64            `json:"rows"`
	Files   int              `json:"input_files"`
	Columns []string         `json:"columns"`
	Vector  bool             `json:"vector"`
	Dims    int              `json:"dims"`
	IDs     []string         `json:"id_columns"`
	LeftOut []result.LeftOut `json:"left_out"`
	Notes   []string         `json:"notes"`
	// Tables holds the snapshots that a new job would read.
	Tables []dataset.Table `json:"tables,omitempty"`
	// WorkerBytes is the memory in which the workers together would hold every row. With less they use the disk.
	WorkerBytes int64 `json:"worker_bytes"`
	// CoordinatorBytes is the memory that the coordinator needs for its own work.
	CoordinatorBytes int64 `json:"coordinator_bytes"`
}

// PreviewFit plans a fit. It needs no workers and no OUT, and writes nothing.
func (c *Coordinator) PreviewFit(ctx context.Context, job Job) (*Preview, error) {
	k, err := checkFit(&job.Settings)
	if err != nil {
		return nil, err
	}
	return c.previewFit(ctx, "fit", job, k)
}

func (c *Coordinator) previewFit(ctx context.Context, command string, job Job, k span) (_ *Preview, err error) {
	if job.Out != "" {
		job.Out, err = store.Absolute(job.Out)
		if err != nil {
			return nil, err
		}
	}
	f := &fitting{run: c.newRun(command, job), k: k}
	_, err = f.planInput(ctx)
	if err != nil {
		return nil, err
	}
	f.suggestCategorical(ctx)
	preview := f.preview()
	if len(f.plan.Encoding.Categories) > 0 {
		err = f.assumeMostValues(preview)
		if err != nil {
			return nil, err
		}
	}
	preview.CoordinatorBytes = f.memory()
	shape := nearest.Shape{Dims: f.plan.Dims, K: int(min(int64(f.k.high), f.plan.Rows))}
	for _, shard := range f.plan.Shards {
		preview.WorkerBytes += shard.Rows*f.rowBytes(shard) + int64(shape.StateBytes(int(shard.Rows)))
	}
	return preview, nil
}

// assumeMostValues makes the plan as wide as its categorical columns can make it, since a preview counts no values.
func (f *fitting) assumeMostValues(preview *Preview) (err error) {
	categories := slices.Clone(f.plan.Encoding.Categories)
	preview.Columns = inputColumns(f.model.Numbers(), f.plan.Encoding)
	for c := range categories {
		categories[c].Values = dataset.Numbered("", feature.MostValues)
	}
	f.plan, err = f.plan.WithCategories(categories)
	if err != nil {
		return err
	}
	preview.Dims = f.plan.Dims
	preview.Notes = append(preview.Notes, fmt.Sprintf(
		"The dimensions and the memory are upper bounds, which allow each categorical column %d features.", feature.MostValues+1))
	return nil
}

// PreviewPredict plans the labelling of new rows. It needs no workers and no OUT, and writes nothing.
func (c *Coordinator) PreviewPredict(ctx context.Context, location string, job Job, override Override) (*Preview, error) {
	r := c.newRun("predict", job)
	fitted, centroids, _, err := result.Load(ctx, r.Store, location)
	if err != nil {
		return nil, err
	}
	selection, err := r.inherit(fitted, override)
	if err != nil {
		return nil, err
	}
	err = r.openFor(ctx, fitted, selection)
	if err != nil {
		return nil, err
	}
	// Rows are labelled as they are read, so a worker holds only what each thread is decoding.
	preview := r.preview()
	preview.CoordinatorBytes = 8 * int64(len(centroids))
	preview.WorkerBytes = int64(min(r.Threads, len(r.plan.Shards))) * r.plan.ReadBytes()
	return preview, nil
}

func (r *run) preview() *Preview {
	r.notePassedOver()
	m := r.model
	// The lists are copied into empty ones, since JSON would show a nil list as null.
	return &Preview{
		Command: m.Command, Rows: m.Rows, Files: len(m.Inputs), Columns: m.Columns, Vector: m.Vector, Dims: m.Dims, Tables: m.Tables,
		IDs: append([]string{}, m.IDs...), LeftOut: append([]result.LeftOut{}, m.LeftOut...), Notes: append([]string{}, m.Notes...),
	}
}

// rowBytes is the size of one decoded row of a shard, with its weight and its factor for the cosine metric.
func (r *run) rowBytes(shard dataset.Shard) int64 {
	bytes := 4 * int64(r.plan.Dims)
	if shard.Wide {
		bytes *= 2
	}
	if r.plan.Weights != "" {
		bytes += 8
	}
	if r.Settings.Metric == Cosine {
		bytes += 8
	}
	return bytes
}
