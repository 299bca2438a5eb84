package npyfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Magic begins every .npy file.
const Magic = "\x93NUMPY"

// maxHeaderBytes is above the 10,000 bytes that NumPy itself accepts by default.
const maxHeaderBytes = 16 << 10

var errDamagedHeader = errors.New("the .npy header is damaged")

// header describes the array in a file.
type header struct {
	element        arrow.FixedWidthDataType
	bigEndian      bool
	columnMajor    bool
	rows, dims     int64
	offsetOfValues int64
}

func (h *header) rowBytes() int64 { return h.dims * int64(h.element.Bytes()) }

// elementTypes is keyed by NumPy's letter for a kind of number, and its size in bytes.
var elementTypes = map[string]arrow.DataType{
	"f2": arrow.FixedWidthTypes.Float16, "f4": arrow.PrimitiveTypes.Float32, "f8": arrow.PrimitiveTypes.Float64,
	"i1": arrow.PrimitiveTypes.Int8, "i2": arrow.PrimitiveTypes.Int16, "i4": arrow.PrimitiveTypes.Int32, "i8": arrow.PrimitiveTypes.Int64,
	"u1": arrow.PrimitiveTypes.Uint8, "u2": arrow.PrimitiveTypes.Uint16, "u4": arrow.PrimitiveTypes.Uint32, "u8": arrow.PrimitiveTypes.Uint64,
}

// entryPattern matches an entry of the header's Python dictionary. A value is text, a tuple, a word, or the bracket
// that begins a list of fields.
var entryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"](descr|fortran_order|shape)['"]\s*:\s*('[^']*'|"[^"]*"|\([^)]*\)|\w+|\[)`)
})

// readHeaderBytes returns the start of a file, up to the first value.
func readHeaderBytes(src table.Source) ([]byte, error) {
	start := make([]byte, min(src.Size, maxHeaderBytes))
	if _, err := src.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	const versionAt, lengthAt = len(Magic), len(Magic) + 2
	if len(start) < lengthAt+4 || string(start[:versionAt]) != Magic {
		return nil, errors.New("it is truncated, or is not a .npy file")
	}
	var end int64
	switch version := start[versionAt]; version {
	case 1:
		end = int64(lengthAt) + 2 + int64(binary.LittleEndian.Uint16(start[lengthAt:]))
	case 2, 3:
		end = int64(lengthAt) + 4 + int64(binary.LittleEndian.Uint32(start[lengthAt:]))
	default:
		return nil, fmt.Errorf("it has version %d of the .npy format, and only versions 1 to 3 are read", version)
	}
	if end > int64(len(start)) {
		return nil, errDamagedHeader
	}
	return start[:end], nil
}

// parseHeader parses what readHeaderBytes returned, and checks it against the size of the file.
func parseHeader(data []byte, fileSize int64) (*header, error) {
	entries := map[string]string{}
	for _, match := range entryPattern().FindAllStringSubmatch(string(data), -1) {
		entries[match[1]] = match[2]
	}
	order := entries["fortran_order"]
	if entries["descr"] == "" || !strings.HasPrefix(entries["shape"], "(") || order != "True" && order != "False" {
		return nil, errDamagedHeader
	}
	h := &header{columnMajor: order == "True", offsetOfValues: int64(len(data))}
	if err := h.setElement(strings.Trim(entries["descr"], `'"`)); err != nil {
		return nil, err
	}
	if err := h.setShape(entries["shape"]); err != nil {
		return nil, err
	}
	available := fileSize - h.offsetOfValues
	if h.rows > available/h.rowBytes() {
		return nil, fmt.Errorf("the file is truncated: its header promises %d rows, and it has the bytes of %d", h.rows, available/h.rowBytes())
	}
	if extra := available - h.rows*h.rowBytes(); extra > 0 {
		return nil, fmt.Errorf("%d bytes follow the array: the file is damaged, or several arrays were saved into it", extra)
	}
	return h, nil
}

func (h *header) setElement(descr string) error {
	code := strings.TrimLeft(descr, "<>|=")
	switch {
	case code == "[":
		return errors.New("the array has named fields: save it as Parquet, or convert it with numpy.lib.recfunctions.structured_to_unstructured")
	case strings.HasPrefix(code, "O"):
		return errors.New("the array holds pickled Python objects: save numpy.stack(array).astype('float32') instead")
	case elementTypes[code] == nil:
		return fmt.Errorf("the array has the dtype %q, and only integers and float16, 32 and 64 are read: convert it with astype", descr)
	}
	h.element, h.bigEndian = elementTypes[code].(arrow.FixedWidthDataType), descr[0] == '>'
	return nil
}

func (h *header) setShape(tuple string) error {
	var shape []int64
	// Python 2 wrote an L after a long integer.
	for _, word := range strings.FieldsFunc(tuple, func(r rune) bool { return strings.ContainsRune("(), L", r) }) {
		length, err := strconv.ParseInt(word, 10, 64)
		if err != nil || length < 0 {
			return errDamagedHeader
		}
		shape = append(shape, length)
	}
	if len(shape) != 2 {
		return fmt.Errorf("the array has the shape %s, where (rows, dimensions) is needed: save array.reshape(len(array), -1) instead", tuple)
	}
	h.rows, h.dims = shape[0], shape[1]
	if h.dims < 1 || h.dims > table.MaxDims {
		return fmt.Errorf("the array has %d dimensions in a row, and the limits are 1 and %d", h.dims, table.MaxDims)
	}
	return nil
}
