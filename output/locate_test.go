package output

import (
	"bytes"
	"strings"
	"testing"
)

func TestAMatchIsFoundOnceWhereverAPieceEnds(t *testing.T) {
	const planted = "ÄRGER 東京 aaaaa"
	words := [][]byte{[]byte("ärger 東京"), []byte("東"), []byte("aa"), []byte("absent"), nil}
	for shift := range len(planted) + 2 {
		text := []byte(strings.Repeat(".", foldedAtOnce-shift) + planted + strings.Repeat("é", foldedAtOnce) + planted)
		lower := bytes.ToLower(text)
		for _, got := range locate(text, words) {
			want := min(len(got.text), 1) * bytes.Count(lower, got.text)
			if got.count != want || want > 0 && got.starts[0] != bytes.Index(lower, got.text) {
				t.Errorf("shifted by %d, %q is at %v, but occurs %d times", shift, got.text, got.starts, want)
			}
		}
	}
}
