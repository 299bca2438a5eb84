package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// number turns a column's stored values into floats.
type number[F table.Float] struct {
	// width is the size of a plainly encoded value, or 0 if that is not a fixed number of bytes.
	width int
	// convert fills dst from src, which holds exactly that many values, all of one size.
	convert func(dst []F, src []byte)
	// asStored is set if a plainly encoded value is an F already.
	asStored bool
}

func numberOf[F table.Float](column *schema.Column) (number[F], error) {
	physical := column.PhysicalType()
	switch logical := column.LogicalType().(type) {
	case schema.DecimalLogicalType:
		return decimalNumber[F](column, logical.Scale()), nil
	case schema.Float16LogicalType:
		return each[F](2, func(b []byte) float64 { return float64(table.Half(binary.LittleEndian.Uint16(b))) }), nil
	case schema.IntLogicalType:
		if !logical.IsSigned() && physical == parquet.Types.Int32 {
			return native[F, uint32](), nil
		} else if !logical.IsSigned() {
			return native[F, uint64](), nil
		}
	}
	switch physical {
	case parquet.Types.Float:
		return native[F, float32](), nil
	case parquet.Types.Double:
		return native[F, float64](), nil
	case parquet.Types.Int32:
		return native[F, int32](), nil
	case parquet.Types.Int64:
		return native[F, int64](), nil
	case parquet.Types.Int96:
		return each[F](parquet.Int96SizeBytes, int96Nanoseconds), nil
	case parquet.Types.Boolean:
		return number[F]{}, nil // Booleans are bits, which libraryValues converts.
	}
	return number[F]{}, fmt.Errorf("a %s is not a number", physical)
}

// native reads values in the machine's own layout, which is little-endian on every supported platform.
func native[F table.Float, T table.Real]() number[F] {
	_, asStored := any(T(0)).(F)
	return number[F]{sizeOf[T](), func(dst []F, src []byte) { table.Convert(dst, arrow.GetData[T](src)) }, asStored}
}

func each[F table.Float](width int, value func([]byte) float64) number[F] {
	return number[F]{width: width, convert: func(dst []F, src []byte) {
		size := len(src) / len(dst)
		for i := range dst {
			dst[i] = F(value(src[i*size:][:size]))
		}
	}}
}

func decimalNumber[F table.Float](column *schema.Column, scale int32) number[F] {
	bigEndian := func(b []byte) float64 { return bigEndianDecimal(b, scale) }
	switch column.PhysicalType() {
	case parquet.Types.Int32:
		return each[F](4, func(b []byte) float64 { return table.Decimal(int64(int32(binary.LittleEndian.Uint32(b))), scale) })
	case parquet.Types.Int64:
		return each[F](8, func(b []byte) float64 { return table.Decimal(int64(binary.LittleEndian.Uint64(b)), scale) })
	case parquet.Types.FixedLenByteArray:
		return each[F](column.TypeLength(), bigEndian)
	default:
		return each[F](0, bigEndian)
	}
}

// bigEndianDecimal reads a two's complement integer of any length.
func bigEndianDecimal(b []byte, scale int32) float64 {
	negative := len(b) > 0 && b[0] >= 0x80
	var small int64
	if negative {
		small = -1
	}
	for _, digit := range b {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(b)
			if negative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
			return table.BigDecimal(large, scale)
		}
		small = small<<8 | int64(digit)
	}
	return table.Decimal(small, scale)
}

// int96Nanoseconds reads Impala's timestamp, which is nanoseconds into a Julian day, as nanoseconds since 1970.
func int96Nanoseconds(b []byte) float64 {
	const epochDay, day = 2440588, 86400e9
	days := int64(binary.LittleEndian.Uint32(b[8:])) - epochDay
	return float64(float64(days)*day) + float64(binary.LittleEndian.Uint64(b))
}
