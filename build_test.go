package kmeans

import (
	"io/fs"
	"os"
	"path"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestTheBuildIdentityCoversAllSharedCode(t *testing.T) {
	require.NoError(t, fs.WalkDir(os.DirFS("."), "shared", func(name string, _ fs.DirEntry, err error) error {
		if path.Base(name) == "testdata" || name == "shared/kernel/gen" {
			return fs.SkipDir
		}
		if path.Ext(name) == ".go" || path.Ext(name) == ".s" {
			_, err = fs.Stat(sharedSource, name)
		}
		return err
	}), "add its folder to the go:embed line in build.go")
}

func TestTheBuildIdentityFollowsTheCodeAndNotItsTests(t *testing.T) {
	digest := func(code, test string) string {
		return digestSource(fstest.MapFS{"op/sum.go": {Data: []byte(code)}, "op/sum_test.go": {Data: []byte(test)}})
	}
	require.Equal(t, digest("a", "a"), digest("a", "b"))
	require.NotEqual(t, digest("a", "a"), digest("b", "a"))
}
