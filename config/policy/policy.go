// Package policy decides, by "activateWhen" rules, which servers are on in a directory.
package policy

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pi-mcp/config"
	"pi-mcp/config/environ"
	"pi-mcp/config/safefile"
	"pi-mcp/config/suggest"
)

var criteria = []string{"githubOrg", "githubRepo", "cwdPrefix"}

// ProjectPath returns where a project keeps its policy.
func ProjectPath(env environ.Env) string { return filepath.Join(env.Cwd, ".pi", "mcp-policy.json") }

// Policy is the rules of every scope. A server must pass each, so a project can only narrow.
type Policy struct {
	env    environ.Env
	scopes []scope
	repos  func() []string // git runs only for a rule that needs it
}

type scope struct {
	doc     *config.Document
	servers gjson.Result
	broken  error
}

// Load reads the user's policy and, if its project was admitted, the project's.
func Load(ctx context.Context, env environ.Env, withProject bool) *Policy {
	p := &Policy{env: env, repos: sync.OnceValue(func() []string { return githubRepos(ctx, env) })}
	p.read(env.AgentPath("mcp-policy.json"))
	p.read(env.AgentPath("my-pi-settings.json"), "mcp", "policy")
	if withProject {
		p.read(ProjectPath(env))
	}
	return p
}

func (p *Policy) read(path string, root ...string) {
	doc, err := config.ReadDocument(path)
	if err != nil && len(root) > 0 && !strings.Contains(string(doc.Bytes), `"policy"`) {
		return // a broken settings file that holds no policy is not ours to judge
	}
	servers := doc.At(append(root, "servers")...)
	if err == nil && !servers.IsObject() {
		for key := range doc.At(root...).ForEach {
			if key.Str != "$schema" {
				err = config.Problem{Path: path, Line: doc.Line(key), Message: fmt.Sprintf(`found %q, but rules belong in an object under "servers"`, key.Str)}
			}
		}
	}
	p.scopes = append(p.scopes, scope{doc, servers, err})
}

// Blocks returns why a server is off here, or "". A rule that cannot be understood keeps it off.
func (p *Policy) Blocks(server string) string {
	for _, s := range p.scopes {
		if s.broken != nil {
			return "a policy file cannot be read: " + s.broken.Error()
		}
		for name, rule := range s.servers.ForEach {
			if config.Identifier(name.Str) != config.Identifier(server) {
				continue
			}
			if reason := p.judge(rule); reason != "" {
				return fmt.Sprintf("%s:%d: %s", p.env.Short(s.doc.Path), s.doc.Line(rule), reason)
			}
		}
	}
	return ""
}

func (p *Policy) judge(rule gjson.Result) string {
	if !rule.IsObject() {
		return `a rule must be an object, such as {"activateWhen": {"githubOrg": "name"}}`
	}
	for key := range rule.ForEach {
		if _, slip := suggest.Nearest(key.Str, []string{"activateWhen"}); key.Str != "activateWhen" && slip || slices.Contains(criteria, key.Str) {
			return fmt.Sprintf(`found %q where "activateWhen" is expected`, key.Str)
		}
	}
	when := rule.Get("activateWhen")
	if when.Exists() && !when.IsObject() {
		return `"activateWhen" must be an object`
	}
	var wanted []string
	matched := false
	for key, values := range when.ForEach {
		if !slices.Contains(criteria, key.Str) {
			return fmt.Sprintf("unknown criterion %q.%s", key.Str, suggest.Hint(key.Str, criteria))
		}
		var names []string
		for _, value := range values.Array() {
			names = append(names, strings.TrimSpace(value.Str))
		}
		if values.Type == gjson.Null || slices.Contains(names, "") {
			return fmt.Sprintf("%q must be a string or a list of strings, none of them blank", key.Str)
		}
		matched = matched || slices.ContainsFunc(names, func(name string) bool { return p.matches(key.Str, name) })
		wanted = append(wanted, fmt.Sprintf("%s %q", key.Str, names))
	}
	if matched || len(wanted) == 0 {
		return ""
	}
	return "it is active only for " + strings.Join(wanted, " or ")
}

func (p *Policy) matches(criterion, value string) bool {
	if criterion == "cwdPrefix" {
		prefix := p.env.ExpandHome(value)
		return isWithin(p.env.Cwd, prefix) || isWithin(safefile.Target(p.env.Cwd), safefile.Target(prefix))
	}
	return slices.ContainsFunc(p.repos(), func(repo string) bool {
		if criterion == "githubOrg" {
			repo, _, _ = strings.Cut(repo, "/")
		}
		return strings.EqualFold(repo, value)
	})
}

func isWithin(dir, prefix string) bool {
	relative, err := filepath.Rel(prefix, dir)
	return err == nil && filepath.IsLocal(relative)
}
