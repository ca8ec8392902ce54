package integration_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the top. One may import only those on later lines.
const layers = `.
bridge
bridge/command
bridge/session
bridge/protocol
mcpclient config/snapshot config/policy config/foreign
output mcpclient/oauth mcpclient/npx
output/store mcpclient/catalog mcpclient/remote mcpclient/stdio
trust mcpclient/rpc
config
config/safefile
config/environ config/suggest output/plain mcpclient/rawjson mcpclient/pipe
mcpclient/cores`

// homes says where an outside library may be used.
var homes = map[string]string{
	"github.com/mark3labs/mcp-go": "mcpclient", "github.com/mattn/go-sqlite3": "output/store", "github.com/zalando/go-keyring": "mcpclient/oauth",
	"golang.org/x/oauth2": "mcpclient/oauth", "github.com/modelcontextprotocol/go-sdk": "mcpclient/oauth", "github.com/spf13/cobra": "bridge/command",
	"github.com/tailscale/hujson": "config", "github.com/gofrs/flock": "config/safefile", "github.com/santhosh-tekuri/jsonschema": "mcpclient/catalog",
}

func TestImportsPointOneWay(t *testing.T) {
	layerOf := func(path string) int {
		name := strings.TrimPrefix(strings.Replace(path, "pi-mcp", ".", 1), "./")
		return slices.IndexFunc(strings.Split(layers, "\n"), func(line string) bool { return slices.Contains(strings.Fields(line), name) })
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{if .Module}}{{if .Module.Main}}{{.ImportPath}} {{join .Imports " "}}{{end}}{{end}}`, "..").Output()
	if err != nil || len(listing) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "pi-mcp/") && layerOf(imported) <= layerOf(paths[0]) {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
			for library, home := range homes {
				if strings.HasPrefix(imported, library) && !strings.HasPrefix(paths[0], "pi-mcp/"+home) {
					t.Errorf("%s imports %s, whose home is %s", paths[0], imported, home)
				}
			}
		}
	}
}
