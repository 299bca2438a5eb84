package pass

import (
	"errors"
	"fmt"
)

// Operation is what a pass does. It is a pointer to plain data, which travels to the workers and never changes.
type Operation interface {
	// Name identifies the operation in messages, logs and metrics.
	Name() string
	// Valid reports whether the operation is safe to run in the job.
	Valid(job *Job) bool
	// Memory is the most working memory that it needs in the job.
	Memory(job *Job) Memory
}

// Returning is an Operation whose result is an R. The zero R is the result for no rows.
type Returning[R any] interface {
	Operation
	// Merge adds part to total, and may keep part's memory. It refuses a part that has the wrong shape.
	// The order in which parts are merged must not affect the total.
	Merge(total, part *R) error
}

// Divided is an Operation that runs on numbered tasks, in place of the shards of the input.
// A task goes to the same worker in every pass, for as long as that worker serves.
type Divided interface {
	Operation
	// Tasks returns the cost of each task, in any unit.
	Tasks() []int64
}

// Result is a pointer to the result of some operation. Only the code that carries results sees this type.
type Result any

// ErrShape refuses a result that the operation cannot have given.
var ErrShape = errors.New("a worker's result does not fit the request")

// kind holds the functions that need an operation's types.
type kind struct {
	newOperation func() Operation
	newResult    func() Result
	merge        func(operation Operation, total, part Result) error
}

var kinds = map[string]kind{}

// Register lets the operation O be decoded, and its results merged.
func Register[O, R any, P interface {
	*O
	Returning[R]
}](operation P) {
	kinds[operation.Name()] = kind{
		newOperation: func() Operation { return P(new(O)) },
		newResult:    func() Result { return new(R) },
		merge: func(operation Operation, total, part Result) error {
			return operation.(P).Merge(total.(*R), part.(*R))
		},
	}
}

// NewRequest returns an empty request for the named operation, to decode into.
func NewRequest(name string) (*Request, error) {
	kind, known := kinds[name]
	if !known {
		return nil, fmt.Errorf("%w: there is no operation %q", ErrMalformed, name)
	}
	return &Request{Operation: kind.newOperation()}, nil
}

// NewResult returns the operation's result for no rows.
func NewResult(operation Operation) Result { return kinds[operation.Name()].newResult() }

// Merge is the operation's own Merge, for results whose type the caller does not know.
func Merge(operation Operation, total, part Result) error {
	return kinds[operation.Name()].merge(operation, total, part)
}
