package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a large result cross the pipe in fewer wake-ups. It stays well under the per-user pipe quota.
func widen(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 256<<10) // a refusal only costs speed
}
