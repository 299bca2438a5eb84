package fit

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/test/drive"
)

// A change that alters one of these hashes gives users other results for the same job. If that is intended, say so in
// the changelog, raise the coordinator's algorithmVersion, and store the new hash.
func TestResultsKeepTheirBits(t *testing.T) {
	t.Parallel()
	const rows, dims, groups = 6000, 20, 90
	names, seed := append(drive.Names(dims), "w"), hashrand.Seed(1)
	var values []float64
	for row := range int64(rows) {
		// Quotients of whole numbers are the same on every CPU, which normal deviates need not be.
		for j := range int64(dims) {
			centre, noise := seed.Bits(row%groups*dims+j)%3000, seed.Fork(1).Bits(row*dims+j)%2000
			values = append(values, float64(centre+noise)/7)
		}
		values = append(values, float64(1+row%5))
	}
	input := drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), names, values, 1000)

	for flags, want := range map[string]string{
		"-k 70 --exclude w":                                       "213b1c53c5bda951",
		"-k 300 --exclude w --init kmeans++":                      "bea350a41d970561",
		"-k 3..5 --weights w --scale standard":                    "0329eb1486edc3a4",
		"-k 12 --exclude w --metric cosine --sample 2000":         "0423c9d2ad09a58e",
		"-k 6 --exclude w --method fuzzy --fuzziness 1.3 --tol 1": "c958a0eeb0aeae6f",
		"-k 150 --weights w --init tree --max-iter 0":             "50d218a78b597ddf",
		"-k 1100 --exclude w":                                     "cbc53cd1e49d7bb6",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			answer, hash := fit(t, flags, input).Answer, sha256.New()
			require.NoError(t, binary.Write(hash, binary.LittleEndian, append(answer.Centroids, answer.Distances...)))
			_, _ = fmt.Fprint(hash, answer.Labels, answer.Total)
			require.Equal(t, want, hex.EncodeToString(hash.Sum(nil)[:8]))
		})
	}
}
