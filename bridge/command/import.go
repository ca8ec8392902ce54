package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pi-mcp/config"
	"pi-mcp/config/foreign"
	"pi-mcp/output/plain"
	"pi-mcp/trust"
)

func (r *run) importServers() *cobra.Command {
	inProject := false
	return projectFlag(verb("import", "Add the servers of Claude Code, Claude Desktop, Cursor, VS Code, Codex and opencode", func([]string) error {
		s, source := r.session(), r.file(inProject)
		servers, report := r.findImports(source)
		if len(servers) == 0 {
			r.say("%s", strings.TrimSpace(report+"\nThere is nothing to import."))
			return nil
		}
		if r.yes {
			r.say("%s", report)
		}
		if err := r.confirm(fmt.Sprintf("%s\nAdd %s to %s?", report, plain.Count(len(servers), "server"), s.Env.Short(source.Path))); err != nil {
			return err
		}
		err := s.Edit(r.ctx, source, func(doc *config.Document) error { return doc.AddServers(servers) })
		if err == nil {
			r.say("Added %s. Check them with %s.", plain.Count(len(servers), "server"), r.spell("doctor"))
			r.noteIfWithheld(source)
		}
		return err
	}), &inProject, "from this project's files, into its own")
}

func (r *run) findImports(into config.Source) (servers []*config.Server, report string) {
	env := r.session().Env
	taken := map[string]bool{}
	for _, entry := range append(config.ReadFile(into.Path, into.Scope).Servers, r.session().Entries()...) {
		taken[config.Identifier(entry.Name)] = true
	}
	var lines []string
	for _, found := range foreign.Find(env, into.Scope) {
		lines = append(lines, fmt.Sprintf("%s, %s", found.Client, plain.Line(env.Short(found.Path))))
		for _, problem := range found.Problems {
			lines = append(lines, "  "+plain.Line(strings.TrimSpace(problem.Field+" "+problem.Message)))
		}
		for _, server := range found.Servers {
			switch {
			case taken[config.Identifier(server.Name)]:
				lines = append(lines, fmt.Sprintf("  %s is skipped: there is one of that name", server.Name))
			case server.Invalid != nil || server.Transport == "":
				lines = append(lines, fmt.Sprintf("  %s is skipped: its entry is not usable", server.Name))
			case into.Scope == config.Project: // confirming this is consent, so nothing may be left out
				taken[config.Identifier(server.Name)], servers = true, append(servers, server)
				lines = append(lines, trust.DescribeServer(server)...)
			default:
				taken[config.Identifier(server.Name)], servers = true, append(servers, server)
				lines = append(lines, fmt.Sprintf("  + %s: %s", server.Name, server.Display()))
			}
		}
	}
	return servers, strings.Join(lines, "\n")
}
