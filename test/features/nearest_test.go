package features

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

// The search itself is compared with brute force in shared/nearest. This checks what reaches the files.
func TestNearestListsEqualBruteForce(t *testing.T) {
	t.Parallel()
	random := newRandom(0)
	p := lopsided(random, 1600, 24)
	for _, row := range p.Rows[:40] {
		row[random.IntN(len(row))] = math.NaN()
	}
	input := p.shuffle(random).write(t)
	earlier := drive.Fit(t, input, "-k", "30", "--max-iter", "2").Folder

	var folders []string
	for _, flags := range []string{
		"-k 100 --nearest 4", "-k 6 --nearest 6 --metric cosine", "-k 9 --nearest 2 --max-size 1x",
		"-k 4 --nearest 3 --method fuzzy", "-k 7 --nearest 3 --previous " + earlier,
	} {
		fitted := drive.Fit(t, append(strings.Fields(flags), input, "--max-iter", "3")...)
		out := filepath.Join(t.TempDir(), "predicted")
		drive.Run(t, 0, nil, "predict", fitted.Folder, input, "-o", out, "--format", "csv")
		folders = append(folders, fitted.Folder, out)
	}
	for i, agrees := range reference[[]bool](t, "nearest", append([]string{input}, folders...)...) {
		require.True(t, agrees, "result %d", i)
	}

	for _, args := range [][]string{
		{"fit", input, "-k", "3..9", "--nearest", "4"}, {"fit", input, "-k", "200", "--nearest", "129"},
		{"fit", input, "-k", "3", "--nearest", "-1"}, {"predict", earlier, input, "--nearest", "31"},
	} {
		require.Contains(t, drive.Run(t, 64, nil, append(args, "-o", t.TempDir())...).Stderr(), "--nearest must be")
	}
}
