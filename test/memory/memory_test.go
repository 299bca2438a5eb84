// Package memory_test holds kmeans to --memory, by the peak resident size of real processes.
//
// A child's peak starts at its parent's, so this process must stay small. Python writes the inputs, and no test
// here loads a result.
package memory_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

var long = os.Getenv("KMEANS_TEST_LONG") == "1"

// writeInput runs testdata/write.py, and returns the folder that it filled and what it says of that.
func writeInput(t *testing.T, args ...string) (folder, description string) {
	if testing.Short() {
		t.Skip("the race detector's own memory would count")
	}
	folder = t.TempDir()
	output, err := exec.Command(rig.Python(t), append([]string{"testdata/write.py", folder}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return folder, string(output)
}

var neededSize = regexp.MustCompile(`need (.*) of memory`)

// requireWithin runs kmeans within a size. If it may refuse, it must then run within the size that it names.
// It returns the folder of the result.
func requireWithin(t *testing.T, size string, mayRefuse bool, args ...string) string {
	out := filepath.Join(t.TempDir(), "out")
	p := rig.Start(t, nil, rig.Binary(t), slices.Concat(args, []string{"-o", out, "--memory", size, "--cache-dir", t.TempDir()})...)
	code := p.Wait()
	limit, err := humanize.ParseBytes(size)
	require.NoError(t, err)
	t.Logf("%s: exit %d, and a peak of %d MiB", size, code, p.PeakRSS()>>20)
	require.LessOrEqual(t, float64(p.PeakRSS()), 1.05*float64(limit))
	named := neededSize.FindStringSubmatch(p.Stderr())
	if mayRefuse && code == int(fault.Usage) && named != nil {
		require.NotContains(t, p.Stderr(), "name=iterate", "a refusal comes at the start")
		return requireWithin(t, named[1], false, args...)
	}
	require.Zero(t, code, p.Stderr())
	return out
}

func TestHardInputs(t *testing.T) {
	kept := make([]string, 2000)
	for i := range kept {
		kept[i] = fmt.Sprint("k", i)
	}
	for _, c := range []struct {
		input, size, flags string
		quick, mayRefuse   bool
	}{
		{input: "shared-text", size: "200MiB", flags: "-k 3 --keep text", quick: true},
		{input: "shared-text-arrow", size: "200MiB", flags: "-k 3 --keep text"},
		{input: "clustered-text", size: "200MiB", flags: "-k 3 --keep text"},
		{input: "clustered-text-arrow", size: "200MiB", flags: "-k 3 --keep text"},
		{input: "many-columns", size: "200MiB", flags: "-k 3 --keep " + strings.Join(kept, ","), mayRefuse: true},
		{input: "narrow", size: "160MiB", flags: "-k 3000 --method fuzzy --max-iter 2", quick: true},
		{input: "wild-column", size: "600MiB", flags: "-k 4000 --init random --max-iter 2"},
		{input: "many-files", size: "128MiB", flags: "-k 3"},
	} {
		t.Run(c.input, func(t *testing.T) {
			if !c.quick && !long {
				t.Skip("set KMEANS_TEST_LONG=1")
			}
			input, _ := writeInput(t, c.input)
			requireWithin(t, c.size, c.mayRefuse, append([]string{"fit", input}, strings.Fields(c.flags)...)...)
		})
	}
}

func TestRandomMixes(t *testing.T) {
	seeds := 1
	if long {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 1))
			oneOf := func(choices ...string) []string { return strings.Fields(choices[rng.IntN(len(choices))]) }
			input, description := writeInput(t, "mix", strconv.Itoa(seed))
			shared := slices.Concat(
				oneOf("--threads 1", "--threads 2", "--threads 16"),
				oneOf("", "--keep text"),
				oneOf("", "", "--format csv"),
				oneOf("", "", "--nearest 2", "--by-cluster"))
			fit := slices.Concat(shared,
				oneOf("-k 4", "-k 4 --method fuzzy", "-k 2..5", "-k 60", "-k 60 --sample 2000", "-k 700 --init random", "-k 700 --init tree"),
				oneOf("", "--scale standard", "--metric cosine", "--missing mean"),
				oneOf("", "", "--outliers 0.01", "--groups 2"),
				oneOf("", "", "--describe text,kind"),
				oneOf("", "", "--cache-size 20MiB"))
			size := oneOf("100MiB", "140MiB", "200MiB", "350MiB")[0]
			if !strings.Contains(description, "one vector column") {
				fit = append(fit, oneOf("", "--categorical kind")...)
			}
			if !slices.Contains(fit, "fuzzy") && !slices.Contains(fit, "2..5") {
				fit = append(fit, oneOf("", "", "--max-size 1.5x")...)
			}
			t.Log(description, fit)
			model := requireWithin(t, size, true, append([]string{"fit", input, "--max-iter", "2"}, fit...)...)
			requireWithin(t, size, true, append([]string{"predict", model, input}, shared...)...)
		})
	}
}
