// Package npx starts an installed package's binary directly, which spares npm's own start and a parent process.
package npx

import (
	"cmp"
	"crypto/sha512"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"pi-mcp/config/environ"
	"pi-mcp/config/safefile"
	"pi-mcp/mcpclient/stdio"
)

// recheckAfter is how long a copy stands for a moving name such as pkg@latest, before the real npx asks the registry again.
const recheckAfter = 24 * time.Hour

// Is reports whether a located command is npx or npm, which may install before it runs anything.
func Is(command stdio.Command) bool {
	name := programName(command.Path)
	return name == "npx" || name == "npm"
}

func programName(path string) string {
	return strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
}

// Shortcut returns the command that npx would end up running or, where that is not certain, the command unchanged.
func Shortcut(command stdio.Command, env environ.Env) stdio.Command {
	call, understood := parse(programName(command.Path), command.Args)
	if !Is(command) || !understood {
		return command
	}
	pkg := call.inProject(command.Dir)
	if pkg == nil {
		pkg = call.inCache(command.Env, env)
	}
	if pkg == nil {
		return command
	}
	binary := pkg.binary(call.binary)
	if binary == "" {
		return command
	}
	direct := stdio.Command{Path: binary, Args: call.args, Dir: command.Dir, Env: maps.Clone(command.Env)}
	direct.Env.Set("PATH", filepath.Join(pkg.modules, ".bin")+string(os.PathListSeparator)+command.Env.Get("PATH"))
	if isPlainNodeScript(binary) {
		direct.Path, direct.Args = "node", slices.Concat([]string{binary}, call.args)
	}
	if direct, err := direct.Locate(); err == nil {
		return direct
	}
	return command
}

// invocation is an npx command line that we understand.
type invocation struct {
	spec    string // as written
	name    string
	version string
	binary  string // set with --package
	args    []string
}

func parse(program string, args []string) (call invocation, understood bool) {
	if program == "npm" { // npm takes flags from anywhere before "--"
		if len(args) == 0 || args[0] != "exec" && args[0] != "x" || !slices.Contains(args, "--") {
			return call, false
		}
		args = args[1:]
	}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag, value, hasValue := strings.Cut(args[0], "=")
		args = args[1:]
		switch {
		case (flag == "-p" || flag == "--package") && call.spec == "" && hasValue:
			call.spec = value
		case (flag == "-p" || flag == "--package") && call.spec == "" && len(args) > 0:
			call.spec, args = args[0], args[1:]
		case !slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--"}, flag):
			return call, false
		}
	}
	if len(args) == 0 || program == "npm" && slices.Contains(args, "--") {
		return call, false
	}
	if call.args = args[1:]; call.spec == "" {
		call.spec = args[0]
	} else {
		call.binary = args[0]
	}
	call.name = call.spec
	if at := strings.LastIndexByte(call.spec, '@'); at > 0 {
		call.name, call.version = call.spec[:at], call.spec[at+1:]
	}
	// Paths, addresses, aliases and owner/repo name no registry package.
	slashes := strings.Count(call.spec, "/")
	return call, filepath.IsLocal(call.name) && !strings.ContainsAny(call.spec, `:\#`) && call.name[0] != '.' &&
		(slashes == 0 || slashes == 1 && call.name[0] == '@')
}

func (call invocation) accepts(pkg *installed) bool {
	wanted, err := semver.NewConstraint(call.version)
	return pkg != nil && (call.version == "" || err == nil && wanted.Check(pkg.version))
}

func (call invocation) inProject(dir string) *installed {
	for ; ; dir = filepath.Dir(dir) {
		if pkg := readPackage(dir, call.name); call.accepts(pkg) {
			return pkg
		} else if pkg != nil || dir == filepath.Dir(dir) {
			return nil
		}
	}
}

func (call invocation) inCache(child environ.Vars, env environ.Env) *installed {
	cache := filepath.Join(cmp.Or(child.Get("HOME"), env.Home), ".npm")
	if runtime.GOOS == "windows" {
		cache = filepath.Join(child.Get("LOCALAPPDATA"), "npm-cache")
	}
	cache = filepath.Join(cmp.Or(child.Get("npm_config_cache"), child.Get("NPM_CONFIG_CACHE"), cache), "_npx")
	sum := sha512.Sum512([]byte(call.spec))
	own := hex.EncodeToString(sum[:8]) // the folder that npx keeps for exactly this spec
	_, notRange := semver.NewConstraint(call.version)
	moving := call.version == "" || notRange != nil

	var best *installed
	folders, _ := os.ReadDir(cache)
	for _, folder := range folders {
		dir := filepath.Join(cache, folder.Name())
		pkg := readPackage(dir, call.name)
		if pkg != nil && asksFor(dir, call.name) && (call.accepts(pkg) && (!moving || pkg.version.Prerelease() == "") || moving && folder.Name() == own) &&
			(best == nil || pkg.version.GreaterThan(best.version)) {
			best = pkg
		}
	}
	if best == nil || !moving || isRecent(best.modules) {
		return best
	}
	stamp := env.AgentPath("mcp-cache", "npx-"+own)
	if isRecent(stamp) {
		return best
	}
	_ = safefile.Write(stamp, nil) // without it the real npx runs every time, which is only slower
	return nil
}

func isRecent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < recheckAfter
}
