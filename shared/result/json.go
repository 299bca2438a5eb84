package result

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// Reasons to refuse a result. Each arrives wrapped with its location and a fault.Kind.
var (
	ErrForeign = errors.New("not written by kmeans")
	ErrNewer   = errors.New("written by a newer kmeans")
	ErrDamaged = errors.New("damaged")
)

// Encode returns the contents of model.json.
func (m *Model) Encode() ([]byte, error) {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m.withEmptyLists()); err != nil {
		return nil, fmt.Errorf("encode %s: %w", ModelName, err)
	}
	return joinNumbers(indented.Bytes()), nil
}

// joinNumbers puts each list of numbers on one line. In indented JSON, only their items start a line with a number.
// It works in place, since a model that lists many inputs is large.
func joinNumbers(indented []byte) []byte {
	joined, inList := indented[:0], false
	for line := range bytes.Lines(indented) {
		text := bytes.TrimLeft(line, " ")
		isNumber := text[0] == '-' || '0' <= text[0] && text[0] <= '9'
		if isNumber || inList {
			joined, line = joined[:len(joined)-1], text
		}
		if isNumber && inList {
			joined = append(joined, ' ')
		}
		joined, inList = append(joined, line...), isNumber
	}
	return joined
}

// withEmptyLists returns a copy without nil slices, which JSON would show as null.
func (m *Model) withEmptyLists() *Model {
	c := *m
	c.Missing, c.Columns, c.IDs, c.LeftOut = list(c.Missing), list(c.Columns), list(c.IDs), list(c.LeftOut)
	c.Clusters, c.Sizes, c.Radii, c.History = list(c.Clusters), list(c.Sizes), list(c.Radii), list(c.History)
	c.Notes, c.Phases, c.Inputs, c.Files = list(c.Notes), list(c.Phases), list(c.Inputs), list(c.Files)
	if m.Choice != nil {
		c.Choice = new(*m.Choice)
		c.Choice.Candidates = list(c.Choice.Candidates)
	}
	if m.Drift != nil {
		c.Drift = new(*m.Drift)
		c.Drift.Changes = list(c.Drift.Changes)
	}
	if m.Tree != nil {
		c.Tree = new(*m.Tree)
		c.Tree.Merges = list(c.Tree.Merges)
	}
	if m.LastUnforced != nil {
		c.LastUnforced = new(*m.LastUnforced)
		c.LastUnforced.Model = c.LastUnforced.Model.withEmptyLists()
	}
	return &c
}

func list[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

// ReadModel reads and checks the model.json in folder. It fails with store.ErrNotFound, ErrForeign, ErrNewer
// or ErrDamaged.
func ReadModel(ctx context.Context, st store.Reader, folder string) (*Model, error) {
	location := store.Join(folder, ModelName)
	data, _, err := st.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	return decodeModel(location, data)
}

// heading holds the first keys of model.json. Every version of the format has the first four.
type heading struct {
	FormatVersion int       `json:"format_version"`
	Version       *string   `json:"kmeans_version"`
	Command       string    `json:"command"`
	Finished      time.Time `json:"finished"`
	AsOf          time.Time `json:"as_of"`
	FirstFinished time.Time `json:"first_finished"`
	NextID        int32     `json:"next_id"`
}

// decodeHeading reports false for a file that some other program wrote.
func decodeHeading(data []byte) (heading, bool) {
	var h heading
	err := json.Unmarshal(data, &h)
	return h, err == nil && h.FormatVersion >= 1 && h.Version != nil
}

func decodeModel(location string, data []byte) (*Model, error) {
	h, ours := decodeHeading(data)
	if !ours && bytes.Contains(data[:min(len(data), headingBytes)], []byte(`"kmeans_version": "`)) && !json.Valid(data) {
		return nil, fault.Data.Errorf("%s is %w: it is not whole JSON", location, ErrDamaged)
	}
	if !ours {
		return nil, fault.Usage.Errorf("%s was %w, or was changed since", location, ErrForeign)
	}
	if h.FormatVersion > ExtendedFormatVersion {
		return nil, fault.Usage.Errorf("%s was %w: it has format version %d, and this one reads up to %d",
			location, ErrNewer, h.FormatVersion, ExtendedFormatVersion)
	}
	var model Model
	err := json.Unmarshal(data, &model)
	if err == nil {
		err = model.validate()
	}
	if err != nil {
		return nil, fault.Data.Errorf("%s is %w: %w", location, ErrDamaged, err)
	}
	return &model, nil
}
