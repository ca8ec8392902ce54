package npx

import (
	"bufio"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/tidwall/gjson"

	"pi-mcp/config/safefile"
)

// installed is a package in a node_modules folder.
type installed struct {
	name     string
	modules  string
	version  *semver.Version
	manifest gjson.Result
}

func readManifest(dir string) gjson.Result {
	data, _ := safefile.Read(filepath.Join(dir, "package.json"), 4<<20) // an unreadable package is left to npx
	return gjson.ParseBytes(data)
}

func readPackage(root, name string) *installed {
	modules := filepath.Join(root, "node_modules")
	manifest := readManifest(filepath.Join(modules, name))
	version, err := semver.NewVersion(manifest.Get("version").Str)
	if err != nil {
		return nil
	}
	return &installed{name: name, modules: modules, version: version, manifest: manifest}
}

// asksFor tells a package that npx was asked for, from the registry, from a dependency of another.
// npm writes this manifest last, so it also shows that the install finished.
func asksFor(dir, name string) bool {
	wanted := readManifest(dir).Get("dependencies." + gjson.Escape(name))
	return wanted.Exists() && !strings.Contains(wanted.Str, ":")
}

// binary returns the file of the named binary or, as npx chooses, of the only one or the one named like the package.
func (p *installed) binary(name string) string {
	files := map[string]string{}
	var distinct []string
	for key, file := range p.manifest.Get("bin").ForEach {
		if key.Str == "" {
			key.Str = path.Base(p.name)
		}
		if files[key.Str] = file.Str; !slices.Contains(distinct, file.Str) {
			distinct = append(distinct, file.Str)
		}
	}
	file := files[name]
	if name == "" && len(distinct) == 1 {
		file = distinct[0]
	} else if name == "" {
		file = files[path.Base(p.name)]
	}
	if !filepath.IsLocal(file) {
		return ""
	}
	return filepath.Join(p.modules, p.name, file)
}

// isPlainNodeScript reports whether "node file" does what running the file would.
func isPlainNodeScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	if shebang := strings.TrimSpace(string(line)); strings.HasPrefix(shebang, "#!") {
		return strings.HasSuffix(shebang, "node")
	}
	return IsScript(path)
}

// IsScript reports whether a file is JavaScript by its name.
func IsScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(path))
}
