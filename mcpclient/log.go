package mcpclient

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"pi-mcp/output/plain"
)

const logLimit = 5 << 20

// Log is the file that servers' output goes to, shared by all sessions. At 5 MiB it moves to <path>.1.
type Log struct {
	path string
	mu   sync.Mutex
	file *os.File
}

// write is best effort: a full disk must not stop a server.
func (l *Log) write(server, kind, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.rotateLocked()
	}
	if l.file == nil {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700)
		if l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); l.file == nil {
			return
		}
	}
	_, _ = fmt.Fprintf(l.file, "%s [%s] %s: %s\n", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), server, kind, plain.Line(plain.Clip(text, 8<<10)))
}

func (l *Log) rotateLocked() {
	open, err := l.file.Stat()
	if err != nil || open.Size() < logLimit {
		return
	}
	l.closeLocked()
	if named, err := os.Stat(l.path); err == nil && named.Size() >= logLimit { // else another session has moved it
		_ = os.Rename(l.path, l.path+".1")
	}
}

func (l *Log) closeLocked() {
	_ = l.file.Close()
	l.file = nil
}

func (l *Log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked()
}

// Tail returns the last lines of one server or, for "", of all.
func (l *Log) Tail(server string, count int) []string {
	var lines []string
	for _, path := range []string{l.path + ".1", l.path} {
		data, _ := os.ReadFile(path) // no file is no lines
		for line := range strings.Lines(string(data)) {
			if _, rest, _ := strings.Cut(line, " "); server == "" || strings.HasPrefix(rest, "["+server+"] ") {
				lines = append(lines, plain.Line(strings.TrimSpace(line)))
			}
		}
	}
	return lines[max(0, len(lines)-count):]
}
