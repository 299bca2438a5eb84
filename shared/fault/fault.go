// Package fault sorts errors by what the user can do about them. It imports only the standard library.
package fault

import (
	"errors"
	"fmt"
)

// Kind is a class of error. Its value is the exit code of a process that ends with it.
type Kind int

const (
	// Internal is any error that was given no kind.
	Internal Kind = 1
	// Usage is a wrong flag, setting, path or credential. Retrying will not help.
	Usage Kind = 64
	// Data is bad input data. Retrying will not help.
	Data Kind = 65
	// Unavailable is a service, worker or disk that was out of reach or full. A retry resumes.
	Unavailable Kind = 75
)

type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), k}
}

// KindOf returns the innermost kind in err's chain, because the code nearest to the cause knows best:
// a store that was out of reach stays Unavailable when a decoder wraps its error as bad Data.
func KindOf(err error) Kind {
	kind := Internal
	for {
		found, ok := errors.AsType[kindError](err)
		if !ok {
			return kind
		}
		kind, err = found.kind, found.error
	}
}
