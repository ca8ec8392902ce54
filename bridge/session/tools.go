package session

import (
	"encoding/json"

	"pi-mcp/bridge/protocol"
)

// The tools that we give the model ourselves.
const (
	loadTool    = "mcp_load"
	callTool    = "mcp_call"
	refreshTool = "mcp_refresh"
	outputTool  = "mcp_output"

	listResourcesTool = "list_mcp_resources"
	listTemplatesTool = "list_mcp_resource_templates"
	readResourceTool  = "read_mcp_resource"
)

const restrictedNotice = "From a project that is not trusted, so its descriptions are withheld."

var (
	modelToolNames    = []string{loadTool, callTool, refreshTool, outputTool}
	resourceToolNames = []string{listResourcesTool, listTemplatesTool, readResourceTool}
)

// ownTools are in every request of a session that has a server, so each word counts.
var ownTools = map[string]protocol.Tool{
	loadTool: {
		Description: "Get the signatures of all of an MCP server's tools, or of those in tools.",
		Parameters:  object(`"server":{"type":"string"},"tools":{"type":"array","items":{"type":"string"}}`, `"server"`),
		Annotations: harmless,
	},
	callTool: {
		Description: `Call a tool of a loaded MCP server. selector is "server.tool"; timeout is in seconds.`,
		Parameters:  object(`"selector":{"type":"string"},"args":{"type":"object","additionalProperties":true},"timeout":{"type":"number"}`, `"selector"`),
		// The tool that it calls passes the permission gates itself, with its own hints; this way nobody is asked twice.
		Annotations: harmless,
	},
	refreshTool: {
		Description: "Reread the MCP config and check every server.",
		Parameters:  object("", ""),
		Annotations: harmless,
	},
	outputTool: {
		Description: `Read a cut MCP result by search words, lines ("10-40") or gjson path. With no id, search all.`,
		Parameters:  object(`"id":{"type":"string"},"search":{"type":"string"},"lines":{"type":"string"},"path":{"type":"string"}`, ""),
		Annotations: harmless,
	},
	listResourcesTool: listTool("List the resources of MCP servers.", "resources"),
	listTemplatesTool: listTool("List the URI templates of MCP servers' resources.", "resourceTemplates"),
	readResourceTool: {
		Description:  "Read a resource of an MCP server.",
		Parameters:   object(`"server":{"type":"string"},"uri":{"type":"string"}`, `"server","uri"`),
		OutputSchema: object(`"server":{"type":"string"},"uri":{"type":"string"},"contents":{"type":"array","items":{"type":"object"}}`, `"contents"`),
		Annotations:  readOnly,
	},
}

var (
	harmless = map[string]bool{"readOnlyHint": true, "openWorldHint": false}
	readOnly = map[string]bool{"readOnlyHint": true}
)

func listTool(description, key string) protocol.Tool {
	return protocol.Tool{
		Description:  description + " With server it gives one page, and cursor the next; without, all of those in use.",
		Parameters:   object(`"server":{"type":"string"},"cursor":{"type":"string"}`, ""),
		OutputSchema: object(`"server":{"type":"string"},"`+key+`":{"type":"array","items":{"type":"object"}},"nextCursor":{"type":"string"}`, `"`+key+`"`),
		Annotations:  readOnly,
	}
}

func object(properties, required string) json.RawMessage {
	if required != "" {
		required = `,"required":[` + required + `]`
	}
	return json.RawMessage(`{"type":"object","properties":{` + properties + `}` + required + `}`)
}
