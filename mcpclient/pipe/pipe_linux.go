package pipe

import (
	"io/fs"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Widen lets a large result cross the pipe in fewer wake-ups. It stays well under the per-user pipe quota.
func Widen(childEnd *os.File) {
	_, _ = unix.FcntlInt(childEnd.Fd(), unix.F_SETPIPE_SZ, 256<<10) // a refusal only costs speed
}

func directAccess(file *os.File) syscall.RawConn {
	conn, _ := file.SyscallConn() // nil for a nil file
	return conn
}

// unblocked puts a socket, which is what Node gives a child, under the runtime's poller.
func unblocked(file *os.File) *os.File {
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil
	}
	fd := file.Fd()
	if unix.SetNonblock(int(fd), true) != nil {
		return nil
	}
	return os.NewFile(fd, file.Name())
}

func transfer(call, fd uintptr, data []byte) (n int, wouldBlock bool) {
	count, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0, errno == unix.EAGAIN
	}
	return int(count), false
}

func (e *End) readDirectly(buffer []byte) (n int) {
	if e.direct != nil {
		_ = e.direct.Read(func(fd uintptr) (done bool) { // the file's own Read reports a failure
			var empty bool
			n, empty = transfer(unix.SYS_READ, fd, buffer)
			return !empty
		})
	}
	return n
}

// Offer writes what the pipe takes without a wait, which may be nothing.
func (e *End) Offer(data []byte) (n int) {
	if e.direct != nil {
		_ = e.direct.Write(func(fd uintptr) (done bool) { // the file's own Write reports a failure
			n, _ = transfer(unix.SYS_WRITE, fd, data)
			return true
		})
	}
	return n
}
