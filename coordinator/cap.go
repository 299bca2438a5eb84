package coordinator

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
)

// parseMaxSize reads the value of --max-size.
func parseMaxSize(text string) (cluster.MaxSize, error) {
	number, isMultiple := strings.CutSuffix(strings.ToLower(text), "x")
	value, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil || math.IsNaN(value) || value <= 0 || math.IsInf(value, 1):
		return cluster.MaxSize{}, fault.Usage.Errorf("--max-size must be a number above 0, or a multiple of the mean such as 1.2x, not %q", text)
	case isMultiple && value < 1:
		return cluster.MaxSize{}, fault.Usage.Errorf("--max-size %s is below the mean, so the clusters cannot hold all rows: give 1x or more", text)
	}
	return cluster.MaxSize{Value: value, IsMultiple: isMultiple}, nil
}

// checkMaxSize checks --max-size, and brings it to one form.
func checkMaxSize(s *result.Settings) error {
	if s.MaxSize == "" {
		return nil
	}
	size, err := parseMaxSize(s.MaxSize)
	if err != nil {
		return err
	}
	s.MaxSize = strconv.FormatFloat(size.Value, 'f', -1, 64)
	if size.IsMultiple {
		s.MaxSize += "x"
	}
	return need(s.Method != Fuzzy, "--max-size cannot be used with --method fuzzy, where every row is in every cluster")
}

// prepareCap refuses a --max-size that cannot hold the rows.
func (f *fitting) prepareCap(ctx context.Context) error {
	if f.Settings.MaxSize == "" {
		return nil
	}
	size, err := parseMaxSize(f.Settings.MaxSize)
	if err != nil {
		return err
	}
	f.capper, err = cluster.NewCapper(ctx, f.all, size, f.Settings.Weights != "", f.k.low, f.k.high, f.seed(seedPrices))
	return err
}

// placeRows gives every row a cluster within the cap, and has the later passes use the prices.
// The centroids and the pricing are in the model's order.
func (f *fitting) placeRows(ctx context.Context, centroids cluster.Matrix, pricing cluster.Pricing) (cluster.Placement, error) {
	placement, err := f.capper.Place(ctx, centroids, pricing)
	if err != nil {
		return cluster.Placement{}, err
	}
	f.model.MaxSize = f.capper.Cap(centroids.Len())
	f.usePrices(placement.Prices)
	f.all = f.all.WithPrices(placement.Prices)
	return *placement, nil
}

// usePrices records prices in the model. A kmeans that does not know them would give other labels.
func (r *run) usePrices(prices []float64) {
	r.model.Prices = prices
	if len(prices) > 0 {
		r.model.FormatVersion = result.ExtendedFormatVersion
	}
}
