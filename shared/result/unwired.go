package result

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
)

type carrier interface {
	CarriedSchema() *arrow.Schema
	ReadCarried(context.Context, store.Reader, int) iter.Seq2[arrow.RecordBatch, error]
}

func readTable(context.Context, store.Reader, string, dataset.Layout) ([]float64, error) {
	return nil, errors.New("the dataset package cannot read tables yet")
}
