package harness

import (
	"crypto/rand"
	"strconv"
	"strings"
	"time"
)

// Terminal is a program in tmux.
type Terminal struct {
	*World
	socket string
}

// Terminal starts a program on a screen of that size, under a tmux server of its own.
func (w *World) Terminal(columns, rows int, command ...string) Terminal {
	w.Helper()
	t := Terminal{w, w.Dir + "/tmux" + rand.Text()[:4]}
	w.Write(w.Dir+"/tmux.conf", "set -g extended-keys on\nset -g remain-on-exit on\nset -s escape-time 0\n")
	t.tmux(append([]string{"-f", w.Dir + "/tmux.conf", "new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "--"}, command...)...)
	w.Cleanup(func() { t.tmux("kill-server") })
	return t
}

// TUI starts the real Pi, and waits until it takes input.
func (w *World) TUI(columns, rows int, flags ...string) Terminal {
	w.Helper()
	t := w.Terminal(columns, rows, append([]string{NodeBin("pi")}, PiArgs(flags...)...)...)
	w.Eventually("Pi has started the sidecar", func() bool { return len(w.Processes(w.Binary)) > 0 })
	t.See("model")
	return t
}

func (t Terminal) tmux(args ...string) string {
	t.Helper()
	outcome := t.Finish(t.Command("tmux", append([]string{"-u", "-S", t.socket}, args...)...))
	if outcome.Code != 0 {
		t.Fatalf("tmux %v: %s", args, outcome.All())
	}
	return outcome.Out
}

// Type types a text.
func (t Terminal) Type(text string) { t.tmux("send-keys", "-l", "--", text) }

// Press presses keys, by tmux's names.
func (t Terminal) Press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }

// Submit pastes a line into Pi's editor, which opens no completion, and sends it.
func (t Terminal) Submit(line string) {
	t.Type("\x1b[200~" + line + "\x1b[201~")
	t.Press("Enter")
}

// Screen returns what is on the screen.
func (t Terminal) Screen() string { return t.tmux("capture-pane", "-p") }

// Styled returns the screen with its escape codes.
func (t Terminal) Styled() string { return t.tmux("capture-pane", "-p", "-e") }

// Title returns the window title, which an escape code can set.
func (t Terminal) Title() string { return t.tmux("display-message", "-p", "#{pane_title}") }

// See waits until the screen shows every text, and none of those that start with "!".
func (t Terminal) See(texts ...string) string {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		screen, met := t.Screen(), true
		for _, text := range texts {
			unwanted, negated := strings.CutPrefix(text, "!")
			met = met && strings.Contains(screen, unwanted) != negated
		}
		if met {
			return screen
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %q on:\n%s", texts, screen)
		}
	}
}
