package cores

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestCoresAreKeptUntilTheLastBorrowerIsDone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	all = 0
	synctest.Test(t, func(t *testing.T) {
		expectLater := func(want int, when string) {
			time.Sleep(2 * linger) // on the test's own clock
			if got := runtime.GOMAXPROCS(0); got != want {
				t.Errorf("%s there are %d cores, not %d", when, got, want)
			}
		}
		Borrow()()
		expectLater(3, "with no rationing")
		Ration()
		expectLater(1, "after the start")
		first, second := Borrow(), Borrow()
		first()
		expectLater(3, "with one borrower left")
		second()
		expectLater(1, "with none left")
	})
}
