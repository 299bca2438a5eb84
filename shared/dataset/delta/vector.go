package delta

import (
	"encoding/ascii85"
	"fmt"
	"strings"
	"uuid"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/store"
)

// vectorID tells apart the deletion vectors that one data file has had.
type vectorID struct {
	StorageType string `json:"storageType"`
	PathOrData  string `json:"pathOrInlineDv"`
	Offset      int64  `json:"offset"`
}

type deletionVector struct {
	vectorID
	Cardinality int64 `json:"cardinality"`
}

// attach gives a file its deleted rows if they are in the log itself. Otherwise it adds to the vectors to be read.
func (v *deletionVector) attach(root string, file *lake.File, toRead []lake.StoredVector) ([]lake.StoredVector, error) {
	var location string
	var err error
	switch v.StorageType {
	case "i":
		file.Deleted, err = lake.DecodeVector(decodeZ85(v.PathOrData), v.Cardinality)
		return toRead, err
	case "p":
		location, err = locate(root, v.PathOrData)
	case "u":
		location, err = locateByUUID(root, v.PathOrData)
	default:
		err = lake.Unsupported("kind of deletion vector", v.StorageType)
	}
	// The first byte of a file of vectors is the version of its format.
	offset := max(v.Offset, 1)
	return append(toRead, lake.StoredVector{Target: file, Location: location, Offset: offset, Rows: v.Cardinality}), err
}

// locateByUUID finds the file that the log names by an optional folder, followed by a UUID in 20 characters.
func locateByUUID(root, name string) (string, error) {
	const encodedLength = 20
	split := max(len(name)-encodedLength, 0)
	id := decodeZ85(name[split:])
	if len(id) != len(uuid.UUID{}) {
		return "", fmt.Errorf("the log has the malformed name %q for a deletion vector", name)
	}
	return store.Join(root, name[:split], "deletion_vector_"+uuid.UUID(id).String()+".bin"), nil
}

// decodeZ85 decodes Z85, which is Ascii85 with another alphabet. It returns nil for malformed text.
func decodeZ85(text string) []byte {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	digits := []byte(text)
	for i, character := range digits {
		digit := strings.IndexByte(alphabet, character)
		if digit < 0 {
			return nil
		}
		digits[i] = '!' + byte(digit)
	}
	data := make([]byte, len(digits))
	length, _, err := ascii85.Decode(data, digits, true)
	if err != nil {
		return nil
	}
	return data[:length]
}
