package output

import (
	"runtime"
	"syscall"
)

// inBackground gives the calling goroutine the lowest priority. Its thread ends with it.
func inBackground() {
	runtime.LockOSThread()
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), 19) // a refusal only costs speed
}
