package features

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

// campaign is a seeded series. Its groups have unequal sizes, and its first column is in much larger units.
type campaign struct {
	*nights
	random  *rand.Rand
	centres [][]float64
	shares  []float64
	rows    int
}

// eachCampaign runs each kind of series once, or with KMEANS_TEST_LONG=1 a hundred series in all.
func eachCampaign[K any](t *testing.T, kinds []K, name func(K) string, test func(*campaign, K)) {
	t.Helper()
	t.Parallel()
	for seed := range ifLong(100, len(kinds)) {
		kind := kinds[seed%len(kinds)]
		t.Run(fmt.Sprintf("%s/seed=%d", name(kind), seed), func(t *testing.T) {
			t.Parallel()
			random := newRandom(1000 + seed)
			groups := 3 + random.IntN(4)
			c := &campaign{random: random, centres: centres(random, groups, 3+random.IntN(6)), rows: 200 + random.IntN(1000)}
			for range groups {
				c.shares = append(c.shares, math.Pow(8, random.Float64()))
			}
			flags := []string{"-k", strconv.Itoa(groups), "--scale", []string{"none", "standard", "minmax"}[random.IntN(3)]}
			c.nights = &nights{T: t, folder: filepath.Join(t.TempDir(), "runs"), flags: flags}
			test(c, kind)
		})
	}
}

// draw returns about so many rows. The groups' sizes vary by a quarter from night to night.
func (c *campaign) draw(rows int) *points {
	var total float64
	for _, share := range c.shares {
		total += share
	}
	data := new(points)
	for group, centre := range c.centres {
		data.add(c.random, group, centre, int(float64(rows)*c.shares[group]/total*(0.75+c.random.Float64()/2))+1)
	}
	return data.shuffle(c.random).each(func(row []float64) { row[0] *= 1000 })
}

func (p *points) each(change func(row []float64)) *points {
	for _, row := range p.Rows {
		change(row)
	}
	return p
}

type badNight struct {
	name  string
	spoil func(c *campaign, data *points)
}

func TestEveryBadNightIsRefusedAndLeavesTheIDsAlone(t *testing.T) {
	column := func(c *campaign) int { return c.random.IntN(len(c.centres[0])) }
	kinds := []badNight{
		{"units", func(c *campaign, data *points) {
			j, factor := column(c), []float64{60, 100, 1000, 1.0 / 60, 0.01, 0.001}[c.random.IntN(6)]
			data.each(func(row []float64) { row[j] *= factor })
		}},
		{"cut", func(c *campaign, data *points) { data.Rows = data.Rows[:c.rows/(14+c.random.IntN(10))] }},
		{"swapped", func(_ *campaign, data *points) { data.each(func(row []float64) { row[0], row[1] = row[1], row[0] }) }},
		{"constant", func(c *campaign, data *points) {
			j := column(c)
			value := data.Rows[0][j] * float64(c.random.IntN(2))
			data.each(func(row []float64) { row[j] = value })
		}},
	}
	eachCampaign(t, kinds, func(kind badNight) string { return kind.name }, func(c *campaign, kind badNight) {
		first := c.fit(c.draw(c.rows).write(c.T), "1")
		bad, good := c.draw(c.rows), c.draw(c.rows).write(c.T)
		kind.spoil(c, bad)
		input := bad.write(c.T)
		assert.Contains(c, c.refuse(65, input, "2"), "--max-drift off")
		c.fit(input, "2", "--max-drift", "off")
		got := c.fit(good, "3")

		// The good night must have the ids that it has in a series without the bad night, but for any that are new.
		want := drive.Fit(c, append([]string{good, "--previous", first.Folder}, c.flags...)...)
		require.Equal(c, statuses(want), statuses(got))
		for row, id := range want.Labels {
			if slices.Contains(first.Clusters, id) {
				require.Equal(c, id, got.Labels[row])
			}
		}
	})
}

type ordinarySeries struct {
	name  string
	night func(c *campaign, night int) *points
}

func TestNoOrdinaryNightIsRefused(t *testing.T) {
	kinds := []ordinarySeries{
		{"growth", func(c *campaign, night int) *points {
			return c.draw(c.rows << night / 2).each(func(row []float64) { row[0] *= math.Pow(1.3, float64(night)) })
		}},
		{"weekends", func(c *campaign, night int) *points { return c.draw(c.rows / []int{1, 3, 3, 1}[night]) }},
		{"a new cluster", func(c *campaign, night int) *points {
			data := c.draw(c.rows)
			if night == 1 || night == 2 {
				centre := slices.Repeat([]float64{2000}, len(c.centres[0]))
				data.add(c.random, len(c.centres), centre, c.rows*(1+c.random.IntN(5))/10)
			}
			return data
		}},
		{"heavy tails", func(c *campaign, _ int) *points {
			return c.draw(c.rows).each(func(row []float64) {
				row[1] = math.Exp(3 * c.random.NormFloat64())
				row[2] = c.random.NormFloat64() / c.random.NormFloat64()
			})
		}},
		{"rare columns", func(c *campaign, _ int) *points {
			data := c.draw(c.rows)
			for i := range data.Rows {
				for _, rate := range []float64{0.001, 0.01, 0.03, 0.07, 0.1, 0.25, 0.5} {
					present := math.Floor(c.random.Float64() + rate)
					data.Rows[i] = append(data.Rows[i], present, present*c.random.ExpFloat64())
				}
			}
			return data
		}},
		{"embeddings", func(c *campaign, night int) *points {
			if night == 0 {
				c.centres, c.flags = centres(c.random, len(c.centres), 128), []string{"-k", "8", "--metric", "cosine"}
			}
			// Half of the dimensions are mostly zero, as after a rectifier.
			return c.draw(c.rows / 2).each(func(row []float64) {
				row[0] /= 1000
				for j := range row {
					row[j] = row[j]/30 - 1 + c.random.NormFloat64()
					if j%2 == 0 {
						row[j] = max(row[j]-float64(j)/64, 0)
					}
				}
			})
		}},
	}
	eachCampaign(t, kinds, func(kind ordinarySeries) string { return kind.name }, func(c *campaign, kind ordinarySeries) {
		for night := range 4 {
			input := kind.night(c, night).write(c.T)
			assert.Nil(c, c.fit(input, strconv.Itoa(night)).LastUnforced)
		}
	})
}
