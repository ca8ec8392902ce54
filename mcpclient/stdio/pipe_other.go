//go:build !linux

package stdio

import "os"

// widen is possible only on Linux.
func widen(*os.File) {}
