package rawjson

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// MaxMessage is the size limit of one message, from a server or on the bridge.
const MaxMessage = 128 << 20

// ErrTooLarge reports a message past MaxMessage.
var ErrTooLarge = fmt.Errorf("a message is larger than the limit of %d MiB", MaxMessage>>20)

const pieceSize = 64 << 10

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// Lines reads newline-delimited messages in time and memory linear in their size.
type Lines struct {
	reader   *bufio.Reader
	skipping bool // inside a line that was refused
}

// NewLines reads from r.
func NewLines(r io.Reader) *Lines { return &Lines{reader: bufio.NewReaderSize(r, pieceSize)} }

// Next returns a line that the caller owns, without its ending. A last line needs no ending.
// After ErrTooLarge, reading goes on with the following line.
func (l *Lines) Next() ([]byte, error) {
	var parts [][]byte
	defer func() {
		for _, part := range parts {
			pieces.Put((*[pieceSize]byte)(part))
		}
	}()
	for {
		rest, err := l.reader.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case l.skipping && (full || err == nil):
			l.skipping = full
		case full && len(parts)*pieceSize >= MaxMessage:
			l.skipping = true
			return nil, ErrTooLarge
		case full:
			piece := pieces.Get().(*[pieceSize]byte)
			copy(piece[:], rest)
			parts = append(parts, piece[:])
		case err != nil && (l.skipping || !errors.Is(err, io.EOF) || len(parts)+len(rest) == 0):
			return nil, err
		default:
			line := bytes.TrimRight(bytes.Join(append(parts, rest), nil), "\r\n")
			if len(line) > MaxMessage {
				return nil, ErrTooLarge
			}
			return line, nil
		}
	}
}
