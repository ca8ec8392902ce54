package bridge

import (
	"runtime"
	"runtime/debug"

	"pi-mcp/bridge/protocol"
)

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
