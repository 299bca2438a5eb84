package delta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// segment is the files of the log that make up one version: perhaps a checkpoint, and then commits.
type segment struct {
	version             int64
	checkpoint, commits []string
}

// logFiles holds the locations of a log's commits and whole checkpoints, by version.
type logFiles struct {
	commits     map[int64]string
	checkpoints map[int64][]string
}

// findSegment chooses the files of a version, or of the newest if wanted is empty. It goes by the listing alone:
// _last_checkpoint is only a hint, and may be stale or damaged.
func findSegment(folder string, listing []store.Object, wanted string) (segment, error) {
	log := classify(folder, listing)
	versions := slices.Concat(slices.Collect(maps.Keys(log.commits)), slices.Collect(maps.Keys(log.checkpoints)))
	if len(versions) == 0 {
		return segment{}, errors.New("the log has no commit")
	}
	newest := slices.Max(versions)
	s := segment{version: newest}
	if wanted != "" {
		var err error
		s.version, err = strconv.ParseInt(wanted, 10, 64)
		if err != nil || !slices.Contains(versions, s.version) {
			return segment{}, fault.Usage.Errorf("version %s: %w; the log has versions %d to %d",
				wanted, lake.ErrNoSnapshot, slices.Min(versions), newest)
		}
	}
	for version := s.version; version >= 0; version-- {
		s.checkpoint = log.checkpoints[version]
		if s.checkpoint != nil {
			break
		}
		commit, found := log.commits[version]
		if !found {
			return segment{}, fmt.Errorf("version %d needs commit %d, which the log lacks: %w", s.version, version, lake.ErrNoSnapshot)
		}
		s.commits = append(s.commits, commit)
	}
	slices.Reverse(s.commits)
	return s, nil
}

// classify sorts a log's files by their names. It passes over checksums and compactions, which only repeat commits.
func classify(folder string, listing []store.Object) logFiles {
	const versionDigits = 20
	type multiPart struct {
		version int64
		parts   string
	}
	log := logFiles{commits: map[int64]string{}, checkpoints: map[int64][]string{}}
	found := map[multiPart][]string{}
	for _, object := range listing {
		words := strings.Split(store.Below(folder, object.Location), ".")
		version, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil || len(words[0]) != versionDigits || len(words) < 2 {
			continue
		}
		extension := words[len(words)-1]
		isCheckpoint := words[1] == "checkpoint" && object.Size > 0 && (extension == "parquet" || extension == "json")
		switch {
		case len(words) == 2 && extension == "json":
			log.commits[version] = object.Location
		case isCheckpoint && len(words) <= 4: // N.checkpoint.parquet or N.checkpoint.UUID.json
			log.checkpoints[version] = []string{object.Location}
		case isCheckpoint && len(words) == 5: // N.checkpoint.PART.PARTS.parquet, which counts once all parts are there
			key := multiPart{version, words[3]}
			found[key] = append(found[key], object.Location)
			if parts, _ := strconv.Atoi(key.parts); len(found[key]) == parts {
				log.checkpoints[version] = found[key]
			}
		}
	}
	return log
}
