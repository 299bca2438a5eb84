package outdir

import (
	"context"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// IsWhole reports whether out has every file that its model lists. It claims and changes nothing.
func IsWhole(ctx context.Context, st store.Store, out string, model *result.Model) (bool, error) {
	f, err := newFolder(st, out)
	if err != nil {
		return false, err
	}
	return f.isWhole(ctx, model)
}
