package integration_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	. "pi-mcp/integration_test/harness"
)

func TestLayerOrder(t *testing.T) {
	w := world(t)
	w.Env[trustVariable], w.Env["PI_CODING_AGENT_DIR"] = "trust", "~/agent"
	for _, path := range []string{"~/.config/mcp/mcp.json", "~/agent/mcp.json", "./.mcp.json", "./mcp.json", "./.pi/mcp.json"} {
		w.Write(path, J{"mcpServers": J{"s": J{"command": "true"}}})
		w.Equal(w.Bridge().Server("s").Get("source"), path)
	}
}

func TestFindingTheCommand(t *testing.T) {
	w := world(t)
	for _, path := range []string{"bin/demo", "My Tools/demo", "own/bin/only-here", "home/demo/run.sh", "project/planted"} {
		w.Script(w.Dir+"/"+path, "exec "+MockServer+` "$@"`)
	}
	w.Env["PATH"] = ".:" + w.Env["PATH"]
	w.Servers(J{
		"split":    J{"command": `demo --label "two words"`, "args": []string{"last one"}},
		"spaced":   J{"command": w.Dir + "/My Tools/demo", "args": []string{"X-Team: blue"}},
		"own-path": J{"command": "only-here", "env": J{"PATH": w.Dir + "/own/bin"}},
		"relative": J{"command": "./run.sh", "cwd": "~/demo", "args": []string{"~/data"}},
		"no-cwd":   J{"command": "demo", "cwd": "gone"},
		"shell":    J{"command": "demo; touch ran"},
		"planted":  J{"command": "planted"},
	})
	b := w.Bridge()
	w.Equal(b.State("split").Get("args"), `["--label","two words","last one"]`)
	w.Equal(b.State("spaced").Get("args"), `["X-Team: blue"]`)
	w.Equal(b.State("own-path").Get("cwd"), w.Project)
	w.Equal(b.State("relative").Get("[cwd,args.0]"), JSON([]string{w.Home + "/demo", w.Home + "/data"}))
	w.Has(b.Fail("no-cwd.state", nil), "the working directory "+w.Project+"/gone does not exist")
	w.Has(b.Fail("shell.state", nil), "no shell reads it")
	w.Has(b.Fail("planted.state", nil), "not on the PATH", "PATH searched: .:")
}

func TestEditsKeepCommentsModesAndLinks(t *testing.T) {
	w := world(t)
	const original = "// mine\n{\"servers\": {\"a\": {\"command\": \"true\", \"disabled\": false /* why */}}}\n"
	w.Write("~/dotfiles/mcp.json", original)
	w.Must(os.Chmod(w.Path("~/dotfiles/mcp.json"), 0o640))
	w.Must(os.Symlink("../../dotfiles/mcp.json", w.Path(Global)))
	w.Shell(0, "disable", "a")
	w.Equal(w.Read("~/dotfiles/mcp.json"), strings.Replace(original, "false", "true", 1))
	link, _ := os.Lstat(w.Path(Global))
	file, _ := os.Stat(w.Path(Global))
	w.Equal([]os.FileMode{link.Mode().Type(), file.Mode()}, []os.FileMode{os.ModeSymlink, 0o640})

	w.Write(Global, `{"mcpServers": {oops`)
	w.Has(w.Shell(1, "add", "b", "--", "true").Err, "line 1, column 17", "Nothing was changed")
	w.Equal(w.Read(Global), `{"mcpServers": {oops`)
}

func TestProcessesEditingAtOnceLoseNothing(t *testing.T) {
	w := world(t)
	var all sync.WaitGroup
	for i := range 12 {
		all.Go(func() {
			w.Equal(w.Finish(w.Command(Binary, "add", "--project", fmt.Sprint("s", i), "--", "true")).Code, 0)
		})
	}
	all.Wait()
	list := gjson.Parse(w.Shell(0, "list", "--no-connect", "--json").Out)
	w.Equal(list.Get(`servers.#(state=="idle")#|#`), 12) // and the file is still trusted
}
