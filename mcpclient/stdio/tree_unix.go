//go:build unix

package stdio

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// guardScript remembers the last list of process groups that it was sent. Its input ends when we do, even by SIGKILL.
const guardScript = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups`

// Guard stops every server's process group if this process dies without doing so. The zero value is ready for use.
type Guard struct {
	mu     sync.Mutex
	shell  *exec.Cmd
	input  io.WriteCloser
	groups []string
}

// tree is a process and its descendants.
type tree struct {
	guard *Guard
	group int // negative, as kill takes it
}

func newCmd(command Command) *exec.Cmd { return exec.Command(command.Path, command.Args...) }

func shellCmd(line string, _ []string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

func (g *Guard) start(cmd *exec.Cmd) (*tree, error) {
	if err := g.ensureShell(); err != nil {
		return nil, err
	}
	// A session of its own makes the child a group leader, and keeps it off the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t := &tree{guard: g, group: -cmd.Process.Pid}
	g.update(func() { g.groups = append(g.groups, fmt.Sprint(t.group)) })
	return t, nil
}

func (g *Guard) ensureShell() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shell != nil {
		return nil
	}
	shell := exec.Command("/bin/sh", "-c", guardScript, "pi-mcp-guard")
	shell.Env, shell.Dir = []string{"PATH=/usr/bin:/bin"}, "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if g.input, err = shell.StdinPipe(); err != nil {
		return err
	}
	if err = shell.Start(); err == nil {
		g.shell = shell
	}
	return err
}

func (g *Guard) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	_, _ = io.WriteString(g.input, strings.Join(g.groups, " ")+"\n") // without the guard, servers still stop at a normal exit
}

// Close ends the guard.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shell != nil {
		_ = g.input.Close()
		_ = g.shell.Wait()
		g.shell = nil
	}
}

// stop signals the whole group, even when its leader is gone.
func (t *tree) stop(grace time.Duration) {
	defer t.release()
	deadline := time.Now().Add(grace)
	for signal := syscall.SIGTERM; syscall.Kill(t.group, signal) == nil; signal = 0 {
		if time.Now().After(deadline) {
			_ = syscall.Kill(t.group, syscall.SIGKILL)
			return
		}
		time.Sleep(2 * time.Millisecond) // only a parent can wait for a process
	}
}

func (t *tree) release() {
	t.guard.update(func() {
		t.guard.groups = slices.DeleteFunc(t.guard.groups, func(group string) bool { return group == fmt.Sprint(t.group) })
	})
}
