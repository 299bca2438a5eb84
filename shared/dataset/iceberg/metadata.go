package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// MetadataFolder is the folder of a table that holds its metadata files.
const MetadataFolder = "metadata"

const (
	newestFormatVersion = 3
	// maxMetadataBytes bounds metadata that is decompressed, or that a catalog sends.
	maxMetadataBytes = 256 << 20
)

// metadata is the part of a metadata file that a reader needs.
type metadata struct {
	FormatVersion   int             `json:"format-version"`
	Location        string          `json:"location"`
	Schemas         []schema        `json:"schemas"`
	CurrentSchema   int             `json:"current-schema-id"`
	Specs           []partitionSpec `json:"partition-specs"`
	Snapshots       []snapshot      `json:"snapshots"`
	CurrentSnapshot json.Number     `json:"current-snapshot-id"`
	Refs            map[string]ref  `json:"refs"`
	Properties      struct {
		NameMapping string `json:"schema.name-mapping.default"`
		KeyID       string `json:"encryption.key-id"`
	} `json:"properties"`

	// Version 1 may have these in place of the lists.
	OnlySchema *schema          `json:"schema"`
	OnlySpec   []partitionField `json:"partition-spec"`
}

type snapshot struct {
	ID           json.Number `json:"snapshot-id"`
	Schema       *int        `json:"schema-id"`
	ManifestList string      `json:"manifest-list"`
	// Version 1 may list the manifests here.
	Manifests []string `json:"manifests"`
}

// ref is a branch or a tag.
type ref struct {
	Snapshot json.Number `json:"snapshot-id"`
	Type     string      `json:"type"`
}

type partitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	SourceID  int32  `json:"source-id"`
	Transform string `json:"transform"`
}

// IsMetadataFile reports whether a name is that of a table's metadata file.
func IsMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

// LoadNewest reads the newest of the metadata files in a listing.
func LoadNewest(ctx context.Context, st store.Reader, listing []store.Object) (*Table, error) {
	location, err := newestMetadata(listing)
	if err != nil {
		return nil, err
	}
	return Load(ctx, st, location)
}

// newestMetadata chooses among the files of a table's MetadataFolder the metadata file with the highest number.
// They are called v7.metadata.json, or 00007-UUID.metadata.json.
func newestMetadata(listing []store.Object) (string, error) {
	byVersion := map[int64][]string{}
	newest := int64(-1)
	for _, object := range listing {
		name := path.Base(object.Location)
		if !IsMetadataFile(name) || strings.HasPrefix(name, ".") {
			continue
		}
		digits := strings.TrimPrefix(name[:strings.IndexAny(name, "-.")], "v")
		version, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || len(digits) == uuidPrefixLength && name[0] != 'v' {
			version = -1
		}
		byVersion[version], newest = append(byVersion[version], object.Location), max(newest, version)
	}
	// Two first versions mean that a table was dropped and made again, and then the highest may be the old table's.
	for _, version := range []int64{newest, 0} {
		if rivals := byVersion[version]; len(rivals) > 1 {
			return "", fmt.Errorf("%s and %s have the same version, so only the catalog knows which metadata is current: "+
				"give --catalog, or name the current metadata file", path.Base(rivals[0]), path.Base(rivals[1]))
		}
	}
	if len(byVersion) == 0 {
		return "", errors.New("the table has no metadata file")
	}
	return byVersion[newest][0], nil
}

// uuidPrefixLength is the length of a UUID's first group. A writer's temporary file is named by a UUID alone, and that
// group may happen to be all digits.
const uuidPrefixLength = 8

// Load reads a metadata file.
func Load(ctx context.Context, st store.Reader, location string) (*Table, error) {
	data, _, err := st.Get(ctx, location)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(location, ".gz") || strings.HasSuffix(location, ".gz.metadata.json") {
		data, err = gunzip(data)
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", location, err)
		}
	}
	t, err := parseMetadata(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Base(location), err)
	}
	t.root = strings.TrimSuffix(strings.TrimSuffix(location, "/"+path.Base(location)), "/"+MetadataFolder)
	return t, nil
}

func gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxMetadataBytes))
}

func parseMetadata(data []byte) (*Table, error) {
	t := &Table{}
	err := json.Unmarshal(data, &t.metadata)
	switch {
	// A newer version may well give a field another type, so the version is the better explanation.
	case t.FormatVersion > newestFormatVersion:
		return nil, lake.Unsupported("Iceberg format version", strconv.Itoa(t.FormatVersion))
	case err != nil:
		return nil, fmt.Errorf("the table's metadata is damaged: %w", err)
	case t.FormatVersion < 1:
		return nil, errors.New("the table's metadata has no format-version")
	case t.Properties.KeyID != "":
		return nil, lake.Unsupported("Iceberg feature", "encryption")
	}
	if len(t.Schemas) == 0 && t.OnlySchema != nil {
		t.Schemas, t.CurrentSchema = []schema{*t.OnlySchema}, t.OnlySchema.ID
	}
	if len(t.Specs) == 0 {
		t.Specs = []partitionSpec{{Fields: t.OnlySpec}}
	}
	return t, nil
}

// choose finds a snapshot, by its id or by the name of a branch or tag, and says with which schema to read it.
// As in Spark, the head of a branch has the table's current schema, and any other snapshot the one of its time.
func (m *metadata) choose(wanted lake.Version) (_ *snapshot, schemaID int, _ error) {
	id, isHead := json.Number(wanted.Snapshot), wanted.Snapshot == ""
	if isHead {
		id = m.CurrentSnapshot
	} else if named, found := m.Refs[wanted.Snapshot]; found {
		id, isHead = named.Snapshot, named.Type == "branch"
	}
	i := slices.IndexFunc(m.Snapshots, func(s snapshot) bool { return s.ID == id })
	switch {
	case i < 0 && wanted.Snapshot != "":
		return nil, 0, fault.Usage.Errorf("snapshot %s: %w; the current one is %s", wanted.Snapshot, lake.ErrNoSnapshot, m.CurrentSnapshot)
	case i < 0:
		return nil, 0, errors.New("the table has no current snapshot, and so no rows")
	}
	chosen := &m.Snapshots[i]
	switch {
	case wanted.Schema != nil:
		return chosen, *wanted.Schema, nil
	case !isHead && chosen.Schema != nil:
		return chosen, *chosen.Schema, nil
	}
	return chosen, m.CurrentSchema, nil
}
