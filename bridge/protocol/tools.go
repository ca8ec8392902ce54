package protocol

import (
	"encoding/json"

	"pi-mcp/output"
)

// Tool is a tool for Pi to register. Target is the call that runs it; the other fields are Pi's own.
type Tool struct {
	Name                string          `json:"name"`
	Label               string          `json:"label"`
	Description         string          `json:"description"`
	Parameters          json.RawMessage `json:"parameters"`
	OutputSchema        json.RawMessage `json:"outputSchema,omitempty"`
	Exposure            string          `json:"exposure"`
	Namespace           *Namespace      `json:"namespace,omitempty"`
	Annotations         map[string]bool `json:"annotations,omitempty"`
	ConstrainedSampling json.RawMessage `json:"constrainedSampling,omitempty"`
	Target              Target          `json:"target"`
}

// Namespace groups a server's tools for codemode and tool_search.
type Namespace struct {
	Name         string   `json:"name"`
	Aliases      []string `json:"aliases,omitempty"`
	Description  string   `json:"description,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
}

// Target names a server's tool. With no server, Tool is one of ours, such as mcp_load, or "server.tool".
type Target struct {
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool"`
}

// Call runs a tool.
type Call struct {
	Target
	Args    json.RawMessage `json:"args,omitempty"`
	Timeout float64         `json:"timeout,omitempty"` // in seconds
	Whole   bool            `json:"whole,omitempty"`   // also return the server's own result, for a script
}

// Result is a tool's result, in Pi's form. A tool's failure is a result too.
type Result struct {
	Content           []Content       `json:"content"`
	IsError           bool            `json:"isError,omitempty"`
	Details           Details         `json:"details"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
}

// Content is a text or an image.
type Content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     string `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
}

// Details is saved in Pi's session file, so it stays small.
type Details struct {
	Server  string `json:"server,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Summary string `json:"summary"`        // the result on one inert line
	Kind    string `json:"kind,omitempty"` // of a failure: needs-auth, connection, timeout, unknown-tool, validation or other
	*output.Cut
}

// Selection is a call of mcp_call.
type Selection struct {
	Input    json.RawMessage `json:"input"`              // as the model wrote it
	Early    bool            `json:"early,omitempty"`    // Pi is not running it yet; only a call that is ready to run gets a name, and none a refusal
	Rejected string          `json:"rejected,omitempty"` // why Pi would not run the resolved tool
}

// Resolved is either a refusal, or the registered tool that Pi is to run through its permission gates.
type Resolved struct {
	Refusal *Result         `json:"refusal,omitempty"`
	Name    string          `json:"name,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
	Timeout float64         `json:"timeout,omitempty"`
}

// Reach asks for the tools that a call of codemode or tool_search may need to be registered.
type Reach struct {
	Input  string `json:"input,omitempty"`
	Wait   bool   `json:"wait,omitempty"`   // for servers that must start first
	Server string `json:"server,omitempty"` // only this one, failing if it does
}

// Reached lists the servers that are still starting, each with its name as its alias.
type Reached struct {
	Pending []Namespace `json:"pending,omitempty"`
}

// Expect says that the model has begun to write a call, so that its server can start meanwhile.
type Expect struct {
	Name string `json:"name"` // of a registered tool, or the start of a selector
}
