// Package pipe is our end of a pipe to a server or to Pi.
//
// Each read and write of an os.File wakes the runtime's monitor thread, in case it blocks. For a small call those wake-ups
// cost as much as the work, so on Linux an end that cannot block goes to the kernel directly.
package pipe

import (
	"os"
	"syscall"
)

// End reads and writes as its file does.
type End struct {
	file   *os.File
	direct syscall.RawConn // nil while the file may block
}

// Inherited wraps a standard stream. Other programs may share it, so its mode is left alone until Own.
func Inherited(file *os.File) *End { return &End{file: file} }

// Made wraps an end from os.Pipe.
func Made(file *os.File) *End { return &End{file: file, direct: directAccess(file)} }

// Own says that no other program uses an inherited stream. No read or write may be under way.
func (e *End) Own() {
	if file := unblocked(e.file); file != nil {
		*e = *Made(file)
	}
}

func (e *End) Read(buffer []byte) (int, error) {
	if n := e.readDirectly(buffer); n > 0 {
		return n, nil
	}
	return e.file.Read(buffer) // which also tells the end of the stream from an error
}

func (e *End) Write(data []byte) (int, error) {
	n := e.Offer(data)
	if n == len(data) {
		return n, nil
	}
	more, err := e.file.Write(data[n:])
	return n + more, err
}
