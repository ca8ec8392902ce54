package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pi-mcp/bridge/protocol"
	"pi-mcp/config"
	"pi-mcp/mcpclient"
	"pi-mcp/mcpclient/catalog"
	"pi-mcp/mcpclient/oauth"
	"pi-mcp/mcpclient/rpc"
	"pi-mcp/output"
	"pi-mcp/output/plain"
)

// The kinds of failure.
const (
	kindNeedsAuth   = "needs-auth"
	kindConnection  = "connection"
	kindTimeout     = "timeout"
	kindUnknownTool = "unknown-tool"
	kindValidation  = "validation"
	kindOther       = "other"
)

func limits(entry *config.Server) output.Limits {
	return output.Limits{Bytes: entry.MaxOutputBytes, Lines: entry.MaxOutputLines}
}

// present cuts blocks to the server's limits, or to the default ones when m is nil, and puts them in Pi's form.
func (s *Session) present(blocks []output.Block, m *member, call protocol.Call) protocol.Result {
	s.mu.Lock()
	origin := output.Origin{Tool: call.Tool, Args: string(call.Args), Session: s.facts.Session, ToContext: slices.Contains(s.facts.OtherTools, "context_search")}
	s.mu.Unlock()
	var own output.Limits
	if m != nil {
		own = limits(m.Entry())
	}
	result := protocol.Result{Details: protocol.Details{Server: call.Server}}
	if call.Server != "" {
		origin.Tool, result.Details.Tool = catalog.FullName(call.Server, call.Tool), call.Tool
	}
	if s.InShell {
		own = output.Limits{Bytes: 1 << 30, Lines: 1 << 30}
	}
	blocks, result.Details.Cut = s.Keeper.Limit(blocks, own, origin)
	for _, block := range blocks {
		switch {
		case block.Image != "":
			result.Content = append(result.Content, protocol.Content{Type: "image", Data: block.Image, MimeType: block.MimeType})
		case len(block.Text) == 0:
			result.Content = append(result.Content, protocol.Content{Type: "text", Text: "(no output)"})
		default:
			result.Content = append(result.Content, protocol.Content{Type: "text", Text: string(block.Text)})
		}
	}
	result.Details.Summary = summarise(blocks, result.Details.Cut)
	return result
}

func summarise(blocks []output.Block, cut *output.Cut) string {
	text := bytes.TrimSpace(output.JoinText(blocks))
	var parts []string
	switch lines := bytes.Count(text, []byte("\n")) + 1; {
	case cut != nil:
		parts = []string{fmt.Sprintf("%s, %s, cut", plain.Count(cut.Lines, "line"), plain.Size(cut.Bytes))}
	case lines > 1 || len(text) > 200:
		parts = []string{fmt.Sprintf("%s, %s", plain.Count(lines, "line"), plain.Size(len(text)))}
	case len(text) > 0:
		parts = []string{plain.Line(string(text))}
	}
	if images := len(slices.DeleteFunc(slices.Clone(blocks), func(b output.Block) bool { return b.Image == "" })); images > 0 {
		parts = append(parts, plain.Count(images, "image"))
	}
	return strings.Join(parts, ", ")
}

func failure(target protocol.Target, kind, text string) protocol.Result {
	return protocol.Result{
		Content: []protocol.Content{{Type: "text", Text: plain.Clip(text, 40<<10)}}, IsError: true,
		Details: protocol.Details{Server: target.Server, Tool: target.Tool, Kind: kind, Summary: plain.Summary(text, 200)},
	}
}

func appendText(result *protocol.Result, text string) {
	result.Content = append(result.Content, protocol.Content{Type: "text", Text: plain.Clip(text, 20<<10)})
}

func wrongArguments(target protocol.Target, tool *catalog.Tool, causes string) protocol.Result {
	result := failure(target, kindValidation, fmt.Sprintf("Wrong arguments for %s.%s:\n%s\nExpected: %s", target.Server, target.Tool, causes, tool.Signature()))
	result.Details.Summary = "wrong arguments: " + plain.Summary(strings.TrimLeft(causes, "- "), 200)
	return result
}

func callFailure(m *member, target protocol.Target, err error) protocol.Result {
	text := fmt.Sprintf("%s.%s failed: %s", target.Server, target.Tool, explain(m, err))
	if mcpclient.OutcomeUnknown(err) {
		text += "\nIt may or may not have run, and was not sent again. Check before you repeat it."
	} else if isTransportFailure(err) {
		text += "\nIt did not run."
	}
	return failure(target, kindOf(err), text)
}

func isTransportFailure(err error) bool {
	_, answered := errors.AsType[*rpc.Error](err)
	return err != nil && !answered
}

func kindOf(err error) string {
	switch {
	case errors.Is(err, oauth.ErrSignInNeeded):
		return kindNeedsAuth
	case errors.Is(err, mcpclient.ErrTimeout):
		return kindTimeout
	case isTransportFailure(err) && !errors.Is(err, context.Canceled):
		return kindConnection
	}
	return kindOther
}

// explain words an error for the model. Why a server that is allowed once failed can quote its entry or its stderr,
// so that is for the person only.
func explain(m *member, err error) string {
	if m.Entry().Restricted && kindOf(err) == kindConnection {
		return "its connection failed. The user can see why with /mcp list"
	}
	return withNextStep(m, err)
}

// withNextStep adds what only the session knows.
func withNextStep(m *member, err error) string {
	if errors.Is(err, oauth.ErrSignInNeeded) {
		return fmt.Sprintf("%v. To sign in: /mcp login %s, or pi-mcp login %[2]s in a shell", err, m.name())
	}
	return err.Error()
}
