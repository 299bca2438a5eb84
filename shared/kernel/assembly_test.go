package kernel

import (
	_ "embed"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed kernel_amd64.s
var amd64Source string

// The generator takes the registers of AVX-512 when it runs out of others, and a CPU that has those would not notice.
func TestAVX2KernelsUseOnlyTheRegistersOfAVX2(t *testing.T) {
	beyond, checked := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`), 0
	for function := range strings.SplitSeq(amd64Source, "TEXT ·") {
		if name, _, _ := strings.Cut(function, "("); strings.HasSuffix(name, "AVX2") {
			require.Empty(t, beyond.FindString(function), name)
			checked++
		}
	}
	require.Positive(t, checked)
}
