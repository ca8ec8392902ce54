package pipe

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// kept holds files that share a descriptor, which the collector would close twice.
var kept []*os.File

func TestMoreThanASocketHoldsArrivesWhole(t *testing.T) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err = errors.Join(err, unix.SetNonblock(fds[1], true)); err != nil { // as some parents leave it
		t.Fatal(err)
	}
	files := []*os.File{os.NewFile(uintptr(fds[0]), "sender"), os.NewFile(uintptr(fds[1]), "receiver")}
	sender, _ := Polled(files[0])
	receiver, _ := Polled(files[1])
	if err := errors.Join(sender.SetDeadline(time.Time{}), receiver.SetDeadline(time.Time{})); err != nil {
		t.Fatal(err)
	}
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	taken := Offer(sender, sent)
	if taken == 0 || taken == len(sent) {
		t.Fatalf("with nobody reading, the socket took %d bytes", taken)
	}
	go func() {
		_, _ = sender.Write(sent[taken:])
		_ = unix.Shutdown(fds[0], unix.SHUT_WR)
	}()
	if got, err := io.ReadAll(receiver); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(sent), err)
	}
	kept = append(kept, sender, files[0])
}

func TestAShellsPipeIsNeverChanged(t *testing.T) {
	var fds [2]int
	if err := unix.Pipe(fds[:]); err != nil {
		t.Fatal(err)
	}
	in, out := os.NewFile(uintptr(fds[0]), "in"), os.NewFile(uintptr(fds[1]), "out")
	defer in.Close()
	defer out.Close()
	_, polled := Polled(out)
	if flags, err := unix.FcntlInt(uintptr(fds[1]), unix.F_GETFL, 0); polled || err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Error("the next program in the shell would find it unblocked")
	}
}
