//go:build !linux

package pipe

import "os"

// Widen is possible only on Linux.
func Widen(*os.File) {}

// Polled leaves the file as it is.
func Polled(file *os.File) (_ *os.File, polled bool) { return file, false }

// Offer writes nothing, since any write may wait.
func Offer(*os.File, []byte) (taken int) { return 0 }
