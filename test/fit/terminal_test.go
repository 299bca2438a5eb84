package fit

import (
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// A coordinator that waits for a worker stays in one phase for as long as the test needs.
func TestATerminalGetsAStatusLineThatIsWiped(t *testing.T) {
	t.Parallel()
	root, url := t.TempDir(), rig.NATS(t).URL
	input := filepath.Join(root, "input")
	drive.Run(t, 0, nil, "generate", "-o", input, "--rows", "1000")
	fit := exec.CommandContext(t.Context(), rig.Binary(t), "fit", input, "-k", "3", "-o", filepath.Join(root, "out"), "--nats", url)
	fit.Env = rig.Environment(nil)
	terminal, err := pty.StartWithSize(fit, &pty.Winsize{Rows: 24, Cols: 80})
	require.NoError(t, err)
	defer terminal.Close()

	var shown strings.Builder
	for waiting := regexp.MustCompile(`\d\d:\d\d  connect`); !waiting.MatchString(shown.String()); {
		_, err := io.CopyN(&shown, terminal, 1)
		require.NoError(t, err, shown.String())
	}
	rig.Start(t, nil, rig.Binary(t), "worker", "--nats", url, "--allow", root)
	_, _ = io.Copy(&shown, terminal) // which ends in an error when the process does
	require.NoError(t, fit.Wait(), shown.String())
	require.NotContains(t, shown.String(), "[INFO]")
	require.Regexp(t, `\x1b\[1A\x1b\[JRows +1,000`, shown.String(), "the summary takes the line's place")
}
