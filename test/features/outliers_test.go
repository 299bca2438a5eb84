package features

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kmeans/kmeans/test/drive"
)

const planted = -1

// plant adds rows that are uniform in the bounding box, stretched about its middle.
func (p *points) plant(seed, count int, stretch float64) {
	random, low, high := newRandom(seed+100), slices.Clone(p.Rows[0]), slices.Clone(p.Rows[0])
	for _, row := range p.Rows {
		for j, x := range row {
			low[j], high[j] = min(low[j], x), max(high[j], x)
		}
	}
	for range count {
		row := make([]float64, len(low))
		for j := range row {
			row[j] = (low[j]+high[j])/2 + stretch*(high[j]-low[j])*(random.Float64()-0.5)
		}
		p.Rows, p.Groups = append(p.Rows, row), append(p.Groups, planted)
	}
	p.shuffle(random)
}

func TestPlantedOutliersAreFlagged(t *testing.T) {
	t.Parallel()
	const k, count = 10, 50
	for dims, usualStretch := range map[int]float64{6: 3, 32: 30} {
		for _, stretch := range ifLong([]float64{3, 10, 30}, []float64{usualStretch}) {
			eachSeed(t, fmt.Sprintf("dims=%d/stretch=%g", dims, stretch), func(t *testing.T, seed int) {
				data := blobs(newRandom(seed), k, dims, 999*count/k)
				data.plant(seed, count, stretch)
				input := data.write(t)
				for _, k := range []int{k, 2 * k} {
					r := drive.Fit(t, input, "-k", strconv.Itoa(k), "--outliers", "0.001", "--seed", strconv.Itoa(seed))
					found := 0
					for row, flagged := range drive.Column(t, r, "outlier", false) {
						if flagged && data.Groups[row] == planted {
							found++
						}
					}
					t.Logf("k = %d: found %d of %d", k, found, count)
					assert.EqualValues(t, count, r.Outliers.Flagged)
					assert.GreaterOrEqual(t, float64(found), 0.95*count, "k = %d", k)
				}
			})
		}
	}
}
