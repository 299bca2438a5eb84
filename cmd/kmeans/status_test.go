package main

import (
	"fmt"
	"io"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStatusLineLosesNoLateWarning(t *testing.T) {
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	defer screen.Close()
	require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 80}))

	line := startStatus(terminal)
	_, _ = fmt.Fprintln(line, "just before the end")
	line.close()
	_, _ = fmt.Fprintln(line, "after the end")
	line.Advanced(1, 2)
	require.NoError(t, terminal.Close())

	shown, _ := io.ReadAll(screen) // which ends in an error, as the terminal is closed
	assert.Contains(t, string(shown), "just before the end")
	assert.Contains(t, string(shown), "after the end")
}
