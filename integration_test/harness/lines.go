package harness

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Talker is a running process that speaks JSON, one message to a line.
type Talker struct {
	*World
	Cmd   *exec.Cmd
	Stdin io.WriteCloser

	mu      sync.Mutex
	arrived *sync.Cond
	unread  []gjson.Result
	over    bool
	stderr  string
	exited  chan struct{}
}

// Talk starts a process. At the test's end its input is closed, and it must exit.
func (w *World) Talk(cmd *exec.Cmd) *Talker {
	w.Helper()
	t := &Talker{World: w, Cmd: cmd, exited: make(chan struct{})}
	t.arrived = sync.NewCond(&t.mu)
	stderr, err := os.CreateTemp(w.Dir, "stderr")
	w.Must(err)
	defer stderr.Close()
	cmd.Stderr, t.stderr = stderr, stderr.Name()
	t.Stdin, err = cmd.StdinPipe()
	w.Must(err)
	stdout, err := cmd.StdoutPipe()
	w.Must(err)
	w.Must(cmd.Start())
	go func() {
		defer close(t.exited)
		for reader, over := bufio.NewReader(stdout), false; !over; {
			line, err := reader.ReadString('\n')
			if over = err != nil; line != "" && !gjson.Valid(line) {
				w.Errorf("stdout carries something other than JSON: %.200s", line)
			}
			t.mu.Lock()
			if t.over = over; line != "" {
				t.unread = append(t.unread, gjson.Parse(line[:len(line)-1]))
			}
			t.mu.Unlock()
			t.arrived.Broadcast()
		}
		_ = cmd.Wait()
	}()
	w.Cleanup(func() { t.Close() })
	return t
}

// Close ends the input, waits for the exit and returns its code.
func (t *Talker) Close() int {
	_ = t.Stdin.Close()
	select {
	case <-t.exited:
	case <-time.After(Patience):
		t.Errorf("%s did not exit", t.Cmd.Path)
		_ = t.Cmd.Process.Kill()
		<-t.exited
	}
	return t.Cmd.ProcessState.ExitCode()
}

// Stderr returns what the process has written there.
func (t *Talker) Stderr() string { return t.Read(t.stderr) }

// Send writes a line: a string as it is, anything else as JSON.
func (t *Talker) Send(message any) {
	t.Helper()
	line, isText := message.(string)
	if !isText {
		line = JSON(message)
	}
	_, err := io.WriteString(t.Stdin, line+"\n") // os.File keeps concurrent writes whole
	t.Must(err)
}

// Await takes the first unread message that has these values, given as pairs of a gjson path and its text.
func (t *Talker) Await(pairs ...string) gjson.Result {
	t.Helper()
	deadline := time.Now().Add(Patience)
	defer time.AfterFunc(Patience, t.arrived.Broadcast).Stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		if i := slices.IndexFunc(t.unread, func(message gjson.Result) bool { return matches(message, pairs) }); i >= 0 {
			message := t.unread[i]
			t.unread = slices.Delete(t.unread, i, i+1)
			return message
		}
		if t.over || !time.Now().Before(deadline) {
			t.Fatalf("no message with %q came. Unread: %s\nstderr: %s", pairs, abridged(fmt.Sprint(t.unread)), t.Stderr())
		}
		t.arrived.Wait()
	}
}

func matches(message gjson.Result, pairs []string) bool {
	for i := 0; i < len(pairs); i += 2 {
		if message.Get(pairs[i]).String() != pairs[i+1] {
			return false
		}
	}
	return true
}

// Unread takes every message that has come and was not awaited.
func (t *Talker) Unread() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, message := range t.unread {
		text += message.Raw + "\n"
	}
	t.unread = nil
	return text
}
