// Package foreign finds the servers that other MCP clients have been given.
package foreign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pi-mcp/config"
	"pi-mcp/config/environ"
	"pi-mcp/config/safefile"
)

// Found is one client's file.
type Found struct {
	Client string
	*config.File
}

type source struct {
	client, path string
	roots        [][]string
}

func userSources(env environ.Env) []source {
	xdg := cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(env.Home, ".config"))
	apps := map[string]string{"darwin": filepath.Join(env.Home, "Library", "Application Support"), "windows": env.Get("APPDATA")}[runtime.GOOS]
	apps = cmp.Or(apps, xdg)
	return []source{
		{"Claude Code", filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), env.Home), ".claude.json"), [][]string{{"projects", env.Cwd, "mcpServers"}, {"mcpServers"}}},
		{"Claude Desktop", filepath.Join(apps, "Claude", "claude_desktop_config.json"), [][]string{{"mcpServers"}}},
		{"Cursor", filepath.Join(env.Home, ".cursor", "mcp.json"), [][]string{{"mcpServers"}}},
		{"VS Code", filepath.Join(apps, "Code", "User", "mcp.json"), [][]string{{"servers"}}},
		{"VS Code", filepath.Join(apps, "Code", "User", "settings.json"), [][]string{{"mcp", "servers"}, {"mcp.servers"}}},
		{"Codex", filepath.Join(cmp.Or(env.Get("CODEX_HOME"), filepath.Join(env.Home, ".codex")), "config.toml"), [][]string{{"mcpServers"}}},
		{"opencode", filepath.Join(xdg, "opencode", "opencode.json"), [][]string{{"mcp"}}},
		{"opencode", filepath.Join(xdg, "opencode", "opencode.jsonc"), [][]string{{"mcp"}}},
	}
}

func projectSources(env environ.Env) []source {
	return []source{
		{"Cursor", filepath.Join(env.Cwd, ".cursor", "mcp.json"), [][]string{{"mcpServers"}}},
		{"VS Code", filepath.Join(env.Cwd, ".vscode", "mcp.json"), [][]string{{"servers"}}},
		{"Codex", filepath.Join(env.Cwd, ".codex", "config.toml"), [][]string{{"mcpServers"}}},
		{"opencode", filepath.Join(env.Cwd, "opencode.json"), [][]string{{"mcp"}}},
		{"opencode", filepath.Join(env.Cwd, "opencode.jsonc"), [][]string{{"mcp"}}},
	}
}

// Find reads other clients' files of one scope. A repository's servers never come with the user's own.
func Find(env environ.Env, scope config.Scope) (found []Found) {
	sources := userSources(env)
	if scope == config.Project {
		sources = projectSources(env)
	}
	for _, s := range sources {
		doc, err := read(s.path)
		file := &config.File{Document: doc, Scope: scope}
		if err != nil {
			file.Problems = []config.Problem{{Path: s.path, Message: "cannot be read: " + err.Error()}}
		}
		for _, root := range s.roots {
			if doc.At(root...).IsObject() {
				file.ReadServers(root...)
			}
		}
		for _, server := range file.Servers {
			server.JSON = keepLiteral(server.JSON)
		}
		if len(file.Servers)+len(file.Problems) > 0 {
			found = append(found, Found{s.client, file})
		}
	}
	return found
}

// keepLiteral escapes a leading !, which is plain text to these clients and a command to us.
func keepLiteral(entry string) string {
	for _, table := range []string{"env", "environment", "headers", "oauth"} {
		for name, value := range gjson.Get(entry, table).ForEach {
			if strings.HasPrefix(value.Str, "!") {
				entry, _ = sjson.Set(entry, table+"."+gjson.Escape(name.Str), "!"+value.Str) // the path exists
			}
		}
	}
	return entry
}

func read(path string) (*config.Document, error) {
	data, err := safefile.Read(path, 64<<20) // Claude Code keeps its history in the same file
	if err == nil && data != nil && filepath.Ext(path) == ".toml" {
		data, err = fromCodex(data)
	}
	if err != nil {
		return &config.Document{Path: path}, err
	}
	return config.ParseDocument(path, data)
}

// codexServer reads Codex's keys, and writes ours.
type codexServer struct {
	Command       string         `toml:"command" json:"command,omitempty"`
	Args          []string       `toml:"args" json:"args,omitempty"`
	Cwd           string         `toml:"cwd" json:"cwd,omitempty"`
	Env           map[string]any `toml:"env" json:"env,omitempty"`
	URL           string         `toml:"url" json:"url,omitempty"`
	Headers       map[string]any `toml:"http_headers" json:"headers,omitempty"`
	BearerEnv     string         `toml:"bearer_token_env_var" json:"bearerTokenEnv,omitempty"`
	Enabled       *bool          `toml:"enabled" json:"enabled,omitempty"`
	Timeout       float64        `toml:"tool_timeout_sec" json:"timeout,omitempty"`
	EnabledTools  []string       `toml:"enabled_tools" json:"enabledTools,omitzero"`
	DisabledTools []string       `toml:"disabled_tools" json:"disabledTools,omitempty"`

	EnvNames   []string          `toml:"env_vars" json:"-"`
	EnvHeaders map[string]string `toml:"env_http_headers" json:"-"`
}

func fromCodex(data []byte) ([]byte, error) {
	var file struct {
		Servers map[string]*codexServer `toml:"mcp_servers" json:"mcpServers"`
	}
	if _, err := toml.Decode(string(data), &file); err != nil {
		return nil, err
	}
	set := func(table *map[string]any, name, value string) {
		if *table == nil {
			*table = map[string]any{}
		}
		(*table)[name] = value
	}
	for _, server := range file.Servers {
		for _, name := range server.EnvNames {
			set(&server.Env, name, fmt.Sprintf("${%s:-}", name))
		}
		for header, name := range server.EnvHeaders {
			set(&server.Headers, header, fmt.Sprintf("${%s}", name))
		}
	}
	return json.Marshal(file)
}
