package coordinator

import (
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// The room for the descriptions of all the clusters. They get more if the user has asked for them.
const defaultDescriptionBytes, namedDescriptionBytes = 32 << 20, 128 << 20

// summarize is the part of the last pass that describes the clusters.
func (r *run) summarize() op.Summarize {
	if len(r.Settings.Describe) > 0 {
		return op.Summarize{Columns: r.plan.Described, Bytes: namedDescriptionBytes}
	}
	return op.Summarize{Columns: r.plan.Described, Bytes: defaultDescriptionBytes}
}

// descriptionMemory is what the coordinator holds of the descriptions: their total, a reply and its encoding.
func (r *run) descriptionMemory(k int) int64 {
	// A dry run has no connection, and allows for separate workers.
	if r.Conn != nil && r.Conn.Embedded() {
		return 0 // The worker's result is handed over as it is, and is part of the worker's memory.
	}
	summarize := r.summarize()
	return 3 * summarize.ResultBytes(k, r.plan.Rows)
}

// checkDescribed refuses to leave out a column that --describe names.
func (r *run) checkDescribed(k int) error {
	summarize := r.summarize()
	most := summarize.MostColumns(k)
	if len(r.Settings.Describe) > 0 && len(summarize.Columns) > most {
		return fault.Usage.Errorf("--describe names %d columns, and with %d clusters the limit is %d", len(summarize.Columns), k, most)
	}
	return nil
}

// describe says what each cluster is about.
func (r *run) describe(labelled *op.Labelled) []result.Description {
	summarize := r.summarize()
	descriptions := summarize.Descriptions(&labelled.Summaries, r.model.K)
	if len(descriptions) < len(summarize.Columns) {
		r.note("Only %d of the %d id and kept columns describe the clusters. --describe chooses others.", len(descriptions), len(summarize.Columns))
	}
	return descriptions
}
