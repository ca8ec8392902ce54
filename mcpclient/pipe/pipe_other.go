//go:build !linux

package pipe

import (
	"os"
	"syscall"
)

// Widen is possible only on Linux.
func Widen(*os.File) {}

func directAccess(*os.File) syscall.RawConn { return nil }

func unblocked(*os.File) *os.File { return nil }

func (e *End) readDirectly([]byte) int { return 0 }

// Offer writes nothing, since any write may wait.
func (e *End) Offer([]byte) int { return 0 }
