package drive

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Lists returns a list column of the assignments, as the text of each row's list.
func Lists(t testing.TB, r *Result, name string) (lists []string) {
	t.Helper()
	for _, part := range r.parts {
		found := part.Schema().FieldIndices(name)
		require.Len(t, found, 1, "column %q", name)
		for _, chunk := range part.Column(found[0]).Data().Chunks() {
			for i := range chunk.Len() {
				lists = append(lists, chunk.ValueStr(i))
			}
		}
	}
	return lists
}
