// Package cores keeps the sidecar on one core, but for bulk work and requests that overlap.
//
// With a core to spare, Go wakes a thread whenever one goroutine hands over to the next. A small call does so several
// times, and has nothing for that thread to do.
package cores

import (
	"runtime"
	"sync"
	"time"
)

var (
	mu        sync.Mutex
	all       int // zero unless they are rationed
	borrowers int
)

// linger keeps the cores through a burst of work, since each change stops the world for a moment.
const linger = 200 * time.Millisecond

// Ration gives up all cores but one, once the start is over.
func Ration() {
	mu.Lock()
	all = runtime.GOMAXPROCS(0)
	mu.Unlock()
	Borrow()()
}

// Borrow makes every core available, until shortly after the function that it returns is called.
func Borrow() (giveBack func()) {
	count(+1)
	return func() { time.AfterFunc(linger, func() { count(-1) }) }
}

func count(change int) {
	mu.Lock()
	defer mu.Unlock()
	if borrowers += change; all > 1 && borrowers == 0 {
		runtime.GOMAXPROCS(1)
	} else if all > 1 {
		runtime.GOMAXPROCS(all)
	}
}
