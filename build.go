package kmeans

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// sharedSource is the code that decides what a worker computes, and go.mod names the libraries that it uses.
//
//go:embed go.mod shared/*/*.go shared/*/*.s shared/dataset/*/*.go shared/dataset/*/*.s
var sharedSource embed.FS

// buildIdentity tells apart builds that could give different bits, so that they never share a job. It is a digest
// of the source, and so is the same for every architecture and every way of building. The version would not do:
// a build from a checkout or a Dockerfile may have none.
var buildIdentity = sync.OnceValue(func() string { return digestSource(sharedSource) })

func digestSource(source fs.FS) string {
	hash := sha256.New()
	// Reading an embedded file cannot fail.
	_ = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			text, _ := fs.ReadFile(source, name)
			fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(text))
		}
		return nil
	})
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}
