package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/store"
)

// filesAtOnce bounds how many files of the log are held, decoded, before they are applied.
const filesAtOnce = 64

// action is one entry of the log. One field is set, or none for an action that does not concern readers.
type action struct {
	Add      *fileAction `json:"add"`
	Remove   *fileAction `json:"remove"`
	Metadata *metadata   `json:"metaData"`
	Protocol *protocol   `json:"protocol"`
	// Sidecar names a file that holds some of a checkpoint's Add actions.
	Sidecar *fileAction `json:"sidecar"`
}

type fileAction struct {
	Path            string            `json:"path"`
	PartitionValues map[string]string `json:"partitionValues"`
	DeletionVector  *deletionVector   `json:"deletionVector"`
}

// fileKey identifies a file in the log. Deleting more of a file's rows removes it with its old vector and adds it
// with the new one, in either order, so the location alone is not enough.
type fileKey struct {
	location string
	vector   vectorID
}

func compareKeys(a, b fileKey) int { return cmp.Compare(a.location, b.location) }

// state is the table after some actions.
type state struct {
	root     string
	protocol *protocol
	metadata *metadata
	files    map[fileKey]*fileAction
	sidecars []string
}

func replay(ctx context.Context, st store.Reader, root string, segment segment) (*state, error) {
	s := &state{root: root, files: map[fileKey]*fileAction{}}
	if err := s.applyFiles(ctx, st, segment.checkpoint); err != nil {
		return nil, err
	}
	if err := s.applyFiles(ctx, st, s.sidecars); err != nil {
		return nil, err
	}
	return s, s.applyFiles(ctx, st, segment.commits)
}

// applyFiles reads files of the log, several at once, and applies their actions in order.
func (s *state) applyFiles(ctx context.Context, st store.Reader, locations []string) error {
	for batch := range slices.Chunk(locations, filesAtOnce) {
		files, err := lake.Map(ctx, batch, func(ctx context.Context, location string) ([]action, error) {
			if strings.HasSuffix(location, ".json") {
				return readJSONActions(ctx, st, location)
			}
			return readParquetActions(ctx, st, location)
		})
		if err != nil {
			return err
		}
		for _, action := range slices.Concat(files...) {
			if err := s.apply(action); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *state) apply(a action) error {
	s.protocol, s.metadata = cmp.Or(a.Protocol, s.protocol), cmp.Or(a.Metadata, s.metadata)
	if a.Sidecar != nil {
		location, err := locate(store.Join(s.root, LogFolder, "_sidecars"), a.Sidecar.Path)
		s.sidecars = append(s.sidecars, location)
		return err
	}
	file := cmp.Or(a.Add, a.Remove)
	if file == nil {
		return nil
	}
	location, err := locate(s.root, file.Path)
	if err != nil {
		return err
	}
	key := fileKey{location: location}
	if file.DeletionVector != nil {
		key.vector = file.DeletionVector.vectorID
	}
	if a.Add != nil {
		s.files[key] = file
	} else {
		delete(s.files, key)
	}
	return nil
}

func readJSONActions(ctx context.Context, st store.Reader, location string) ([]action, error) {
	data, err := lake.Get(ctx, st, location)
	if err != nil {
		return nil, err
	}
	var actions []action
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var next action
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return actions, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", location, err)
		}
		actions = append(actions, next)
	}
}
