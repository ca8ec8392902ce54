package stdio

import "testing"

func TestBatchLine(t *testing.T) {
	got := batchLine(`C:\Demo Tools\run.cmd`, []string{`C:\My Data\`, `a&b`, `say "hi"`, `%PATH%`, ""})
	if want := `"C:\Demo Tools\run.cmd" "C:\My Data\\" "a&b" "say ""hi""" "%%cd:~,%PATH%%cd:~,%" ""`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
