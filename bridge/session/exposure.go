package session

import (
	"slices"
	"strings"

	"pi-mcp/config"
	"pi-mcp/mcpclient/catalog"
)

// lacksCallLocked reports whether Pi has been told to do without mcp_call, as by --tools.
func (s *Session) lacksCallLocked() bool {
	return s.prepared && s.start.Attached && s.held.hasModelTools && !slices.Contains(s.facts.ActiveTools, callTool)
}

// namedByFlag reports whether --tools asks for the server's tools. Pi declares those as soon as they are registered.
func (s *Session) namedByFlag(m *member) bool {
	prefix := catalog.Namespace(m.name()) + "__"
	for i, arg := range s.start.Argv {
		list, isFlag := strings.CutPrefix(arg, "--tools=")
		if (arg == "--tools" || arg == "-t") && i+1 < len(s.start.Argv) {
			list, isFlag = s.start.Argv[i+1], true
		}
		if isFlag && slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
			literal, _, isPattern := strings.Cut(strings.TrimLeft(entry, " +"), "*")
			return strings.HasPrefix(literal, prefix) || isPattern && strings.HasPrefix(literal, "mcp__") && strings.HasPrefix(prefix, literal)
		}) {
			return true
		}
	}
	return false
}

// declaresLocked reports whether some of the server's tools belong in the next request.
func (s *Session) declaresLocked(m *member) bool {
	return m.offered() && (m.connected || m.Entry().MayExpose(config.Direct) || s.namedByFlag(m))
}

// exposureLocked returns how a tool is meant to reach the model in this session.
func (s *Session) exposureLocked(m *member, tool string) config.Exposure {
	exposure := m.Entry().ExposureOf(tool)
	// my-pi's headless modes choose their own active tools.
	if mode := s.Env.Get("MY_PI_RUNTIME_MODE"); exposure == config.OnDemand && m.connected && (mode == "" || mode == "interactive") {
		return config.Direct
	}
	return exposure
}

// visible returns the tools that are not hidden. A hidden tool is unreachable because every route starts here or in lookUp.
func visible(m *member, tools *catalog.Catalog) []*catalog.Tool {
	if tools == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tools.Tools), func(tool *catalog.Tool) bool { return m.Entry().ExposureOf(tool.Name) == config.Hidden })
}

// discoveryToolsLocked returns those of Pi's own tools that the configured exposures need.
func (s *Session) discoveryToolsLocked() (wanted []string, needed bool) {
	uses := func(exposure config.Exposure) bool {
		return slices.ContainsFunc(s.members, func(m *member) bool { return m.usable() && m.Entry().MayExpose(exposure) })
	}
	if uses(config.Codemode) && s.config.AutoEnableCodemode {
		wanted = append(wanted, "codemode")
	}
	if uses(config.Deferred) {
		wanted = append(wanted, "tool_search")
	}
	return wanted, uses(config.Codemode) || uses(config.Deferred)
}
