package parquetfile

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
)

// FuzzRead holds that any bytes are either read or refused as bad data, without much memory.
func FuzzRead(f *testing.F) {
	x := random(60, 0.1)
	for _, asList := range []bool{false, true} {
		f.Add(encode(f, x, 3, asList, 15))
		f.Add(encode(f, x, 3, asList, 15, snappy, plain, parquet.WithDataPageVersion(parquet.DataPageV2)))
	}
	f.Add(encodeText(f, [][]string{{"a", "bb", "a"}}))
	f.Add(encodeText(f, [][]string{{"a", array.NullValueStr, "ccc"}}, snappy, plain))
	f.Fuzz(func(t *testing.T, data []byte) {
		before := allocated()
		for _, err := range readEverything(t, data) {
			if err != nil {
				require.Equal(t, fault.Data, fault.KindOf(err), err)
			}
		}
		require.Less(t, allocated()-before, uint64(256<<20))
	})
}
