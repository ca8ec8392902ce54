package harness

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// Bridge is the binary, serving JSON-RPC.
type Bridge struct {
	*Talker
	lastID atomic.Int64
}

// Bridge starts the binary with no handshake, as a pipe does.
func (w *World) Bridge() *Bridge { return &Bridge{Talker: w.Talk(w.Command(w.Binary))} }

// Session starts the binary and sends session/start.
func (w *World) Session(start J) *Bridge {
	w.Helper()
	b := w.Bridge()
	b.Request("session/start", start)
	return b
}

// Begin sends a request, and returns its id.
func (b *Bridge) Begin(method string, params any) string {
	id := b.lastID.Add(1)
	b.Send(J{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	return strconv.FormatInt(id, 10)
}

// Result waits for a request's result.
func (b *Bridge) Result(id string) gjson.Result {
	b.Helper()
	response := b.Await("id", id)
	if response.Get("error").Exists() {
		b.Fatalf("the request failed: %s", response.Raw)
	}
	return response.Get("result")
}

// Request sends a request and waits for its result.
func (b *Bridge) Request(method string, params any) gjson.Result {
	b.Helper()
	return b.Result(b.Begin(method, params))
}

// Text joins the texts of a tool's result.
func Text(result gjson.Result) string {
	var texts []string
	for _, text := range result.Get("content.#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

// Try calls a tool, which may fail.
func (b *Bridge) Try(tool string, args any) gjson.Result {
	b.Helper()
	return b.Request("tools/call", J{"tool": tool, "args": args})
}

// Call calls a tool that must succeed, and returns its text.
func (b *Bridge) Call(tool string, args any) string {
	b.Helper()
	result := b.Try(tool, args)
	if result.Get("isError").Bool() {
		b.Fatalf("%s failed: %s", tool, Text(result))
	}
	return Text(result)
}

// Fail calls a tool that must fail, and returns its text.
func (b *Bridge) Fail(tool string, args any) string {
	b.Helper()
	result := b.Try(tool, args)
	if !result.Get("isError").Bool() {
		b.Fatalf("%s did not fail: %s", tool, abridged(Text(result)))
	}
	return Text(result)
}

// State returns what a mock server says of itself.
func (b *Bridge) State(server string) gjson.Result {
	b.Helper()
	return gjson.Parse(b.Call(server+".state", nil))
}

// Slash runs a line of /mcp, and returns its text.
func (b *Bridge) Slash(line string) string {
	b.Helper()
	return b.Request("command/run", J{"line": line}).Get("text").Str
}

// Server returns a server's row.
func (b *Bridge) Server(name string) gjson.Result {
	b.Helper()
	return b.Request("servers/list", nil).Get(`servers.#(name==` + strconv.Quote(name) + `)`)
}

// Answer waits for a dialog, answers with the option that starts with a text, or with the text itself, and returns the dialog.
func (b *Bridge) Answer(method, text string) gjson.Result {
	b.Helper()
	dialog := b.Await("method", method)
	b.Send(J{"id": dialog.Get("id").Str, "result": J{"value": option(dialog.Get("params.options"), text)}})
	return dialog.Get("params")
}

func option(options gjson.Result, start string) string {
	for _, each := range options.Array() {
		if strings.HasPrefix(each.Str, start) {
			return each.Str
		}
	}
	return start
}
