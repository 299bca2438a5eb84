package result

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	// The inputs can be tens of thousands, and an encoder holds several copies of what it is given. So they are
	// encoded one at a time, into the place of an empty list.
	const inputsKey, bytesPerInput = "\n  \"inputs\": [", 80
	rest := *m
	rest.Inputs = nil
	var indented bytes.Buffer
	if err := newEncoder(&indented, "").Encode(rest.withEmptyLists()); err != nil {
		return nil, fmt.Errorf("encode %s: %w", ModelName, err)
	}
	text := joinNumbers(indented.Bytes())
	before, after, _ := bytes.Cut(text, []byte(inputsKey))
	size := len(text)
	for _, input := range m.Inputs {
		size += len(input.Location) + len(input.ETag) + bytesPerInput
	}
	whole := bytes.NewBuffer(append(append(make([]byte, 0, size), before...), inputsKey...))
	encoder := newEncoder(whole, "    ")
	for i, input := range m.Inputs {
		if i > 0 {
			whole.Truncate(whole.Len() - len("\n  "))
			whole.WriteByte(',')
		}
		whole.WriteString("\n    ")
		_ = encoder.Encode(input) // it holds only text and a whole number
		whole.WriteString("  ")
	}
	whole.Write(after)
	return whole.Bytes(), nil
}

func newEncoder(w io.Writer, prefix string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	return encoder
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
