package dataset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/test/rig"
)

func TestEveryWriterGivesTheSameRows(t *testing.T) {
	folder := rig.PythonFiles(t)

	const written, rows = 12, 500
	var want []float64
	for i := range rows {
		x := float64(i) / 3
		if i%7 == 0 {
			x = null
		}
		want = append(want, x, float64(i))
	}
	plan := open(t, local, dataset.Options{}, folder)
	require.Equal(t, []string{"x", "n"}, plan.Columns)
	require.Equal(t, slices.Repeat(want, written), readAll(t, local, plan))
	cells := carried(t, plan)
	require.Len(t, cells, written*rows)
	for i, row := range cells {
		id, _, _ := strings.Cut(row, "|")
		require.Equal(t, fmt.Sprintf("%04d", i%rows), id, plan.Place(int64(i)))
	}
}
