//go:build !linux

package output

// inBackground does nothing: only Linux has a priority for each thread.
func inBackground() {}
