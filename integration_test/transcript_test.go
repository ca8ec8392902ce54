package integration_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"

	. "pi-mcp/integration_test/harness"
)

// TestTranscripts replays testdata/transcripts. In an archive, "transcript" holds the conversation, and every other
// file is written into the world. "> " sends a line and reads up to its response; "~ " sends one and reads one message.
// "< " lines are what came back; -update records them again.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/transcripts/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	cases := map[string]string{}
	for _, path := range paths {
		cases[strings.TrimSuffix(filepath.Base(path), ".txtar")] = path
	}
	each(t, cases, func(w *World, path string) {
		archive, err := txtar.ParseFile(path)
		w.Must(err)
		w.Must(os.Symlink(MockServer, w.Dir+"/bin/mockserver"))
		transcript := &archive.Files[len(archive.Files)-1]
		for _, file := range archive.Files[:len(archive.Files)-1] {
			w.Write(file.Name, string(file.Data))
		}
		got := replay(w, string(transcript.Data))
		if *update {
			transcript.Data = []byte(got)
			w.Must(os.WriteFile(path, txtar.Format(archive), 0o644))
		}
		w.Equal(got, string(transcript.Data))
	})
}

func replay(w *World, transcript string) string {
	var got strings.Builder
	b := w.Bridge()
	for line := range strings.Lines(transcript) {
		mark, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if mark == "<" {
			continue
		}
		if got.WriteString(line); mark != ">" && mark != "~" {
			continue
		}
		lastID := outputID.FindAllString("ctx_none_00000000 "+got.String(), -1)
		b.Send(strings.ReplaceAll(text, "$ID", lastID[len(lastID)-1]))
		for more := true; more; {
			message := b.Await()
			got.WriteString("< " + message.Raw + "\n")
			more = mark == ">" && gjson.Get(message.Raw, "method").Exists()
		}
	}
	w.Equal(b.Close(), 0)
	w.Equal(b.Stderr(), "")
	version := gjson.Get(w.Read(Root+"/package.json"), "version").Str
	text := strings.NewReplacer(w.Dir, "$WORLD", version, "$VERSION").Replace(got.String() + b.Unread())
	return outputID.ReplaceAllString(text, "$$ID")
}

var outputID = regexp.MustCompile(`ctx_[a-z0-9]+_[0-9a-f]{8}`)
