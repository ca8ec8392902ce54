// Package pipe spares the pipes to Pi and to servers some wake-ups, where the system allows it.
package pipe

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Widen lets a large result cross the pipe in fewer wake-ups. It stays well under the per-user pipe quota.
func Widen(childEnd *os.File) {
	_, _ = unix.FcntlInt(childEnd.Fd(), unix.F_SETPIPE_SZ, 256<<10) // a refusal only costs speed
}

// Polled puts an inherited socket, which is what Node gives a child, under the runtime's poller, so that a wait holds no core.
// The change shows in every program that shares the socket. Any other file is returned as it is.
func Polled(file *os.File) (_ *os.File, polled bool) {
	if file.SetDeadline(time.Time{}) == nil {
		return file, true
	}
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
		return file, false
	}
	fd := file.Fd()
	if unix.SetNonblock(int(fd), true) != nil {
		return file, false
	}
	return os.NewFile(fd, file.Name()), true
}

// Offer writes what a polled file takes without a wait, which may be nothing.
func Offer(file *os.File, data []byte) (taken int) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Write(func(fd uintptr) (done bool) { // writing the rest reports any failure
			taken, _ = unix.Write(int(fd), data)
			return true
		})
	}
	return max(taken, 0)
}
