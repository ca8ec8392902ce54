package bridge

import (
	"runtime"
	"runtime/debug"

	"pi-mcp/bridge/protocol"
)

// recycle lets the next large result reuse the memory of this one. Fresh pages cost more than a collection of so small a heap.
func recycle(result protocol.Result) {
	if cut := result.Details.Cut; cut != nil && cut.Bytes > 2<<20 {
		go runtime.GC()
	}
}

// releaseMemory hands back to the system what a large result, or the start, took.
func releaseMemory() {
	runtime.GC() // pools are emptied by the second collection
	debug.FreeOSMemory()
}

func stats() protocol.Stats {
	releaseMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return protocol.Stats{HeapBytes: memory.HeapAlloc, Goroutines: runtime.NumGoroutine()}
}

// growStack gives a new goroutine the stack that a call needs, while there is next to nothing on it to move.
//
//go:noinline
func growStack() byte {
	var frame [12 << 10]byte
	return frame[runtime.NumCPU()%len(frame)] // not a constant, or the frame would be optimised away
}
