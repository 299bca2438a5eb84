// Package rig starts the real programs and servers that tests need, on loopback, and ends them with the test.
// Only tests import it. Of this module it may import only store.
package rig

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience ends a test that hangs. It is far more than a loaded machine needs.
	patience = 3 * time.Minute
	poll     = 10 * time.Millisecond
)

// Process is a child process whose output is kept.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// Start runs a program, and kills it when the test ends. The program gets env and the test's environment,
// less the developer's own settings for AWS, NATS and kmeans.
func Start(t testing.TB, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = Environment(env), &p.stdout, &p.stderr
	p.cmd.WaitDelay = time.Second
	require.NoError(t, p.cmd.Start())
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // The outcome is in ProcessState.
	}()
	t.Cleanup(p.Kill)
	return p
}

// Environment is this process's, without the settings that would steer a child, and with extra ones.
func Environment(extra []string) []string {
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		prefix, _, _ := strings.Cut(setting, "_")
		return slices.Contains([]string{"AWS", "KMEANS", "MINIO", "NATS"}, prefix)
	})
	return slices.Concat(env, []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}, extra)
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit code, or minus the number of the signal that killed the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.Signal(syscall.SIGQUIT) // A Go program answers with its stacks.
		time.Sleep(time.Second)
		p.t.Fatalf("%s hangs:\n%s", p.cmd, p.Stderr())
	}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// AwaitStderr returns once the process has written text to standard error, and fails the test if it ends first.
func (p *Process) AwaitStderr(text string) {
	p.t.Helper()
	select {
	case <-p.Writes(text):
	case <-p.done:
		require.Contains(p.t, p.Stderr(), text, "%s ended", p.cmd)
	case <-time.After(patience):
		p.t.Fatalf("%s never wrote %q:\n%s", p.cmd, text, p.Stderr())
	}
}

// Writes is closed the moment that standard error holds text, which is soon enough to aim a signal at a short phase.
func (p *Process) Writes(text string) <-chan struct{} { return p.stderr.watch(text, 0) }

// WritesAgain is Writes for what the process writes from now on.
func (p *Process) WritesAgain(text string) <-chan struct{} {
	return p.stderr.watch(text, len(p.Stderr()))
}

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// PeakRSS waits for the end, and returns the most bytes that were resident.
// Linux starts a child's count at the peak of its parent, so a test that uses this must itself stay small.
func (p *Process) PeakRSS() int64 {
	p.t.Helper()
	p.Wait()
	peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// transcript is a buffer that may be read while it is written.
type transcript struct {
	mu      sync.Mutex
	text    bytes.Buffer
	watches []watch
}

type watch struct {
	text []byte
	from int
	seen chan struct{}
}

func (b *transcript) watch(text string, from int) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := watch{[]byte(text), from, make(chan struct{})}
	b.watches = append(b.watches, w)
	b.notify()
	return w.seen
}

func (b *transcript) notify() {
	b.watches = slices.DeleteFunc(b.watches, func(w watch) bool {
		seen := bytes.Contains(b.text.Bytes()[w.from:], w.text)
		if seen {
			close(w.seen)
		}
		return seen
	})
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.notify()
	return b.text.Write(p)
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// FreeAddress returns a loopback host and port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}
