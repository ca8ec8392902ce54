package harness

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Step is one answer of the scripted model: the tools that it calls at once.
type Step [][2]any

// Call is a step with one call.
func Call(tool string, args J) Step { return Step{{tool, With(J{}, args)}} }

// Load is a step that loads a server.
func Load(server string) Step { return Call("mcp_load", J{"server": server}) }

// Use is a step that goes through mcp_call.
func Use(selector string, args any) Step {
	return Call("mcp_call", J{"selector": selector, "args": args})
}

// Script is the prompt that makes the model take these steps.
func Script(steps ...Step) string { return JSON(append([]Step{}, steps...)) }

// Request is one request that the model got.
type Request struct{ gjson.Result }

// System returns its system prompt.
func (r Request) System() string { return r.Get("system").Str }

// Tools returns the names of the declared tools that are not Pi's basic four.
func (r Request) Tools() (names []string) {
	for _, name := range r.Get("tools.#.name").Array() {
		if !slices.Contains([]string{"read", "bash", "edit", "write"}, name.Str) {
			names = append(names, name.Str)
		}
	}
	return names
}

// Text returns the text of all that is new since the model last spoke: after a step, its results.
func (r Request) Text() string {
	var texts []string
	for _, message := range r.Get("news").Array() {
		texts = append(texts, message.Get("content").Str+Text(message))
	}
	return strings.Join(texts, "\n")
}

// Failed reports whether the step before it had a failed call.
func (r Request) Failed() bool { return r.Get("news.#(isError==true)").Exists() }

// Requests takes the requests that the model has had since the last look.
func (w *World) Requests() (requests []Request) {
	for line := range strings.Lines(w.Read(w.Env["MODEL_LOG"])) {
		requests = append(requests, Request{gjson.Parse(line)})
	}
	_ = os.Remove(w.Env["MODEL_LOG"])
	return requests
}

// ModelArgs makes Pi use the scripted model.
func ModelArgs() []string {
	return []string{"-e", filepath.Join(Root, "integration_test", "harness", "model.ts"), "--model", "script/model"}
}

// PiArgs also loads the checkout as an extension.
func PiArgs(more ...string) []string { return slices.Concat(ModelArgs(), []string{"-e", Root}, more) }

// Run is one run of Pi in print mode. Requests[0] is the first request, and Requests[n] follows step n.
type Run struct {
	Outcome
	Requests []Request
}

// Pi runs the steps in the real Pi, in print mode.
func (w *World) Pi(flags []string, steps ...Step) Run {
	w.Helper()
	return w.PiWith(PiArgs(flags...), steps...)
}

// PiWith is Pi with exactly these arguments.
func (w *World) PiWith(args []string, steps ...Step) Run {
	w.Helper()
	run := Run{w.Finish(w.Command(NodeBin("pi"), append(args, "-p", Script(steps...))...)), w.Requests()}
	if run.Code != 0 || len(run.Requests) != len(steps)+1 {
		w.Fatalf("Pi exited with %d after %d requests:\n%s", run.Code, len(run.Requests), run.All())
	}
	return run
}

// RPC is the real Pi in RPC mode.
type RPC struct{ *Talker }

// RPC starts it.
func (w *World) RPC(flags ...string) RPC {
	return RPC{w.Talk(w.Command(NodeBin("pi"), PiArgs(append(flags, "--mode", "rpc")...)...))}
}

// Do sends a command, and waits for it to succeed.
func (p RPC) Do(command J) gjson.Result {
	p.Helper()
	id := rand.Text()
	p.Send(With(J{"id": id}, command))
	response := p.Await("type", "response", "id", id)
	if !response.Get("success").Bool() {
		p.Fatalf("Pi refused %v: %s", command, response.Raw)
	}
	return response.Get("data")
}

// Begin starts a run.
func (p RPC) Begin(steps ...Step) { p.Do(J{"type": "prompt", "message": Script(steps...)}) }

// Settle waits for the run's end, and returns its requests.
func (p RPC) Settle() []Request {
	p.Helper()
	p.Await("type", "agent_settled")
	return p.Requests()
}

// Run takes the steps.
func (p RPC) Run(steps ...Step) []Request {
	p.Helper()
	p.Begin(steps...)
	return p.Settle()
}

// Slash runs a slash command, and returns what it showed.
func (p RPC) Slash(line string) string {
	p.Helper()
	p.Unread()
	p.Do(J{"type": "prompt", "message": line})
	return p.Await("method", "notify").Get("message").Str
}

// Answer waits for a dialog, answers as Bridge.Answer does, and returns its title.
func (p RPC) Answer(method, text string) string {
	p.Helper()
	dialog := p.Await("type", "extension_ui_request", "method", method)
	p.Send(J{"type": "extension_ui_response", "id": dialog.Get("id").Str, "value": option(dialog.Get("options"), text)})
	return dialog.Get("title").Str
}
