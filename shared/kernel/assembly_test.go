package kernel

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The generator takes the registers of AVX-512 when it runs out of others, and a CPU that has those would not notice.
func TestAVX2KernelsUseOnlyTheRegistersOfAVX2(t *testing.T) {
	source, err := os.ReadFile("kernel_amd64.s")
	require.NoError(t, err)
	beyond, checked := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`), 0
	for function := range strings.SplitSeq(string(source), "TEXT ·") {
		if name, _, _ := strings.Cut(function, "("); strings.HasSuffix(name, "AVX2") {
			require.Empty(t, beyond.FindString(function), name)
			checked++
		}
	}
	require.Positive(t, checked)
}
