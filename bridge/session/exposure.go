package session

import (
	"slices"
	"strings"

	"pi-mcp/config"
	"pi-mcp/mcpclient/catalog"
)

func (s *Session) isActiveLocked(tool string) bool { return slices.Contains(s.facts.ActiveTools, tool) }

// lacksCallLocked reports whether Pi has been told to do without mcp_call, as by --tools.
func (s *Session) lacksCallLocked() bool {
	return s.prepared && s.start.Attached && s.held.hasModelTools && !s.isActiveLocked(callTool)
}

// toolsFlag returns the entries of Pi's --tools that name MCP tools.
func toolsFlag(argv []string) (patterns []string) {
	for i, arg := range argv {
		list, isFlag := strings.CutPrefix(arg, "--tools=")
		if (arg == "--tools" || arg == "-t") && i+1 < len(argv) {
			list, isFlag = argv[i+1], true
		}
		for entry := range strings.SplitSeq(list, ",") {
			if entry = strings.Trim(entry, " +"); isFlag && strings.HasPrefix(entry, "mcp__") {
				patterns = append(patterns, entry)
			}
		}
	}
	return patterns
}

// namedByFlag reports whether --tools may ask for some of the server's tools.
func (s *Session) namedByFlag(m *member) bool {
	return slices.ContainsFunc(s.wantedByFlag, func(pattern string) bool {
		literal, _, isPattern := strings.Cut(pattern, "*")
		prefix := catalog.Namespace(m.name()) + "__"
		return strings.HasPrefix(literal, prefix) || isPattern && strings.HasPrefix(prefix, literal)
	})
}

// declaresLocked reports whether some of the server's tools belong in the next request.
func (s *Session) declaresLocked(m *member) bool {
	return m.offered() && (m.connected || m.Entry().MayExpose(config.Direct) || s.namedByFlag(m))
}

// exposureLocked returns how a tool is meant to reach the model in this session.
func (s *Session) exposureLocked(m *member, tool string) config.Exposure {
	exposure := m.Entry().ExposureOf(tool)
	mode := s.Env.Get("MY_PI_RUNTIME_MODE") // my-pi's headless modes choose their own active tools
	named := slices.ContainsFunc(s.wantedByFlag, func(pattern string) bool {
		return config.MatchesPattern(catalog.FullName(m.name(), tool), pattern)
	})
	if exposure == config.OnDemand && (named || m.connected && (mode == "" || mode == "interactive")) {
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
