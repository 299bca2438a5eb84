package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// manifest is an entry of a snapshot's manifest list.
type manifest struct {
	Path     string `avro:"manifest_path"`
	SpecID   *int   `avro:"partition_spec_id"`
	Sequence int64  `avro:"sequence_number"`
}

// content says what a file holds.
type content int

const (
	dataContent content = iota
	positionDeletes
	equalityDeletes
)

// deletedStatus marks an entry that only records that its file has left the table.
const deletedStatus = 2

// entry is a manifest's record of one data file or delete file.
type entry struct {
	Status      int    `avro:"status"`
	OwnSequence *int64 `avro:"sequence_number"`
	File        struct {
		Content     content          `avro:"content"`
		Path        string           `avro:"file_path"`
		Format      string           `avro:"file_format"`
		Partition   avro.ArrayRecord `avro:"partition"`
		Rows        int64            `avro:"record_count"`
		KeyMetadata []byte           `avro:"key_metadata"`
		EqualityIDs []int32          `avro:"equality_ids"`
		// Target is the one data file that a delete file applies to, if there is just one.
		Target string `avro:"referenced_data_file"`
		// Offset locates a deletion vector in its file.
		Offset int64 `avro:"content_offset"`
	} `avro:"data_file"`

	// sequence orders the entries by the commits that added them.
	sequence  int64
	spec      *partitionSpec
	partition partitionKey
}

// partitionKey identifies a partition. Deletes apply within one, and the zero value stands for the whole table.
type partitionKey struct {
	spec   int
	values string
}

// readEntries returns the entries of a snapshot's live files.
func (p *planner) readEntries(ctx context.Context, s *snapshot) ([]*entry, error) {
	var manifests []*manifest
	for _, path := range s.Manifests {
		manifests = append(manifests, &manifest{Path: path})
	}
	if s.ManifestList != "" {
		var err error
		manifests, _, err = p.readAvro[manifest](ctx, s.ManifestList)
		if err != nil {
			return nil, err
		}
	}
	entries, err := lake.Map(ctx, manifests, p.readManifest)
	return slices.Concat(entries...), err
}

func (p *planner) readManifest(ctx context.Context, m *manifest) ([]*entry, error) {
	entries, header, err := p.readAvro[entry](ctx, m.Path)
	if err != nil {
		return nil, err
	}
	ownSpecID, _ := strconv.Atoi(string(header["partition-spec-id"]))
	specID := *cmp.Or(m.SpecID, &ownSpecID)
	at := slices.IndexFunc(p.Specs, func(spec partitionSpec) bool { return spec.ID == specID })
	if at < 0 {
		return nil, fmt.Errorf("%s has partition spec %d, which the table lacks", m.Path, specID)
	}
	spec := &p.Specs[at]
	isPartitioned := slices.ContainsFunc(spec.Fields, func(f partitionField) bool { return f.Transform != "void" })

	entries = slices.DeleteFunc(entries, func(e *entry) bool { return e.Status == deletedStatus })
	for _, e := range entries {
		switch {
		case e.File.Content < dataContent || e.File.Content > equalityDeletes:
			return nil, lake.Unsupported("kind of file", strconv.Itoa(int(e.File.Content)))
		case len(e.File.KeyMetadata) > 0:
			return nil, lake.Unsupported("Iceberg feature", "encryption")
		case e.File.Path == "" || len(e.File.Partition) != len(spec.Fields):
			return nil, fmt.Errorf("%s is damaged: an entry lacks its path or its partition values", m.Path)
		}
		e.sequence, e.spec = *cmp.Or(e.OwnSequence, &m.Sequence), spec
		if isPartitioned {
			e.partition = partitionKey{specID, partitionText(e.File.Partition)}
		}
	}
	return entries, nil
}

// partitionText is equal for equal partition values, even if their column has been widened in between.
func partitionText(values avro.ArrayRecord) string {
	var text []byte
	for _, value := range values {
		switch v := value.(type) {
		case float32:
			value = float64(v)
		case string:
			value = strconv.Quote(v)
		}
		text = fmt.Appendf(text, "%v,", value)
	}
	return string(text)
}

func (e *entry) requireParquet() error {
	if !strings.EqualFold(e.File.Format, "parquet") {
		return lake.Unsupported("file format", e.File.Format)
	}
	return nil
}

// readAvro reads the records and the header of an Avro file.
func (p *planner) readAvro[T any](ctx context.Context, path string) ([]*T, map[string][]byte, error) {
	location, err := p.locate(path)
	if err != nil {
		return nil, nil, err
	}
	data, err := lake.Get(ctx, p.st, location)
	if err != nil {
		return nil, nil, err
	}
	records, header, err := decodeAvro[T](data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s is damaged: %w", location, err)
	}
	return records, header, nil
}

func decodeAvro[T any](data []byte) (records []*T, header map[string][]byte, err error) {
	defer table.Recover(&err)
	reader, err := ocf.NewReader(bytes.NewReader(data), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	for {
		record := new(T)
		err := reader.Decode(record)
		if errors.Is(err, io.EOF) {
			return records, reader.Metadata(), nil
		}
		if err != nil {
			return nil, nil, err
		}
		records = append(records, record)
	}
}
