package pass

import "github.com/kmeans/kmeans/shared/dataset"

// MaxK is the most clusters that a job may have.
const MaxK = 1 << 20

// Job is what stays the same through all the passes over one input.
type Job struct {
	Plan *dataset.Plan
	// K is the most centroids that a request will hold.
	K int
	// Cosine gives every row unit length, and treats a row of zeros as missing.
	Cosine  bool
	Missing Missing
	// Prefers says that the plan's weights are no weights, but the rows' preferences for dedup.
	Prefers bool
	// OnePass says that no row will be needed twice, so that none is worth caching.
	OnePass bool
	// Sampled says that most passes will see only a sample, so that the other rows need no bounds.
	Sampled bool
	// Priced says that centroids may have prices.
	Priced bool
	// Exchange is the folder through which workers pass records to each other.
	Exchange string
	// OneProcess says that the only worker is in the coordinator's process.
	OneProcess bool
	// Expected holds the working memory of the operations that the job will run, by name. A worker sets their sum
	// aside before it caches any rows, so that a job that cannot fit is refused at the start.
	Expected map[string]Memory
}

// SearchDims is the dimensions in which rows are searched. Prices take one of their own.
func (j *Job) SearchDims() int {
	if j.Priced {
		return j.Plan.Dims + 1
	}
	return j.Plan.Dims
}

// Missing says what becomes of a row with a null, NaN or Inf.
type Missing string

// The values of --missing.
const (
	Skip   Missing = "skip"
	Fill   Missing = "mean"
	Refuse Missing = "error"
)

// Memory is the working memory of an operation on one worker, in bytes.
type Memory struct {
	Shared, PerThread int64
	// Lent says that the operation keeps none of it after its pass, so that other operations may use it.
	Lent bool
}

// On returns the memory that so many threads need.
func (m Memory) On(threads int) int64 { return m.Shared + int64(threads)*m.PerThread }

// Expect announces operations. They need only the fields that their memory depends on.
func (j *Job) Expect(operations ...Operation) {
	if j.Expected == nil {
		j.Expected = map[string]Memory{}
	}
	for _, operation := range operations {
		j.Expected[operation.Name()] = operation.Memory(j)
	}
}

// Validate checks what the kernels take on trust.
func (j *Job) Validate() error {
	valid := j.Plan != nil && j.Plan.Consistent() && 1 <= j.K && j.K <= MaxK
	for _, memory := range j.Expected {
		valid = valid && memory.Shared >= 0 && memory.PerThread >= 0
	}
	if !valid {
		return ErrMalformed
	}
	return nil
}
