package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/cli/browser"
	"github.com/tidwall/gjson"

	"pi-mcp/bridge/protocol"
	"pi-mcp/mcpclient/catalog"
	"pi-mcp/output/plain"
)

const (
	choiceSend    = "Send"
	choiceDecline = "Decline"
	choiceOpen    = "Open it in my browser"
	choiceDone    = "Done"
)

type elicited struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}

// elicit puts a server's question to the user.
func (s *Session) elicit(ctx context.Context, server string, request gjson.Result) (any, error) {
	title := fmt.Sprintf("The MCP server %s asks:\n%s", server, plain.Clip(request.Get("message").String(), 2000))
	if request.Get("mode").Str != "url" {
		return s.fillForm(ctx, title, request.Get("requestedSchema")), nil
	}
	address, err := webAddress(request.Get("url").Str)
	if err != nil {
		return elicited{Action: "decline"}, nil //nolint:nilerr // the server hears a decline
	}
	title += fmt.Sprintf("\n\nIt wants you to visit %s:\n%s", plain.Line(address.Hostname()), plain.Line(address.String()))
	switch answer, answered := s.Ask(ctx, protocol.Question{Title: title, Options: []string{choiceDecline, choiceOpen}}); {
	case !answered:
		return elicited{Action: "cancel"}, nil
	case answer != choiceOpen:
		return elicited{Action: "decline"}, nil
	}
	s.OpenBrowser(address.String())
	// Without this pause a 2026-07-28 server is asked again at once, before the user has done anything there.
	if _, answered := s.Ask(ctx, protocol.Question{Title: "Finish in your browser:\n" + plain.Line(address.String()), Options: []string{choiceDone}}); !answered {
		return elicited{Action: "cancel"}, nil
	}
	return elicited{Action: "accept"}, nil
}

func webAddress(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("only http and https addresses are opened")
	}
	return parsed, nil
}

// OpenBrowser opens an http or https address, through no shell. The caller also shows it, as there may be no browser.
func (s *Session) OpenBrowser(address string) {
	overSSH := s.Env.Get("SSH_CONNECTION") != "" && s.Env.Get("DISPLAY")+s.Env.Get("WAYLAND_DISPLAY") == ""
	if parsed, err := webAddress(address); err == nil && !overSSH {
		go func() { _ = browser.OpenURL(parsed.String()) }() // it may run for as long as the browser does
	}
}

func init() { browser.Stdout, browser.Stderr = nil, nil } // stdout carries protocol only

// formField is one field of a form, with its value as JSON, or "" while it has none.
type formField struct {
	key    gjson.Result
	schema gjson.Result
	value  string
}

// fillForm shows the form as a menu of its fields, so that defaults are seen and all can be reviewed before it is sent.
func (s *Session) fillForm(ctx context.Context, title string, schema gjson.Result) elicited {
	var fields []*formField
	for key, property := range schema.Get("properties").ForEach {
		fields = append(fields, &formField{key, property, property.Get("default").Raw})
	}
	required := schema.Get("required").Array()
	check := catalog.New([]string{`{"name":"form","inputSchema":` + cmp.Or(schema.Raw, "{}") + `}`}, false, nil).Tool("form")
	if check == nil {
		return elicited{Action: "decline"}
	}
	for complaint := ""; ; {
		var options, members []string
		for i, field := range fields {
			shown := cmp.Or(field.value, "(empty)")
			if field.value != "" {
				members = append(members, field.key.Raw+":"+field.value)
			} else if slices.ContainsFunc(required, func(name gjson.Result) bool { return name.Str == field.key.Str }) {
				shown = "(required)"
			}
			options = append(options, plain.Summary(fmt.Sprintf("%d. %s: %s", i+1, field.label(), shown), 200))
		}
		answer, answered := s.Ask(ctx, protocol.Question{Title: title + complaint, Options: append(options, choiceSend, choiceDecline)})
		complaint = ""
		switch index := slices.Index(options, answer); {
		case !answered:
			return elicited{Action: "cancel"}
		case index >= 0:
			s.editField(ctx, fields[index])
		case answer != choiceSend:
			return elicited{Action: "decline"}
		default:
			content, err := check.Arguments("{" + strings.Join(members, ",") + "}")
			if err == nil {
				return elicited{Action: "accept", Content: json.RawMessage(content)}
			}
			complaint = "\n\nNot sent:\n" + err.Error()
		}
	}
}

func (f *formField) label() string { return cmp.Or(f.schema.Get("title").Str, f.key.Str) }

// choices returns the values of an enum in any of its spellings, and a label for each.
func choices(schema gjson.Result) (labels, values []string) {
	add := func(label string, value gjson.Result) {
		label = plain.Summary(cmp.Or(label, value.String()), 200)
		if slices.Contains(labels, label) || label == choiceDone {
			label += fmt.Sprintf(" (%d)", len(labels)+1)
		}
		labels, values = append(labels, label), append(values, value.Raw)
	}
	for i, value := range schema.Get("enum").Array() {
		add(schema.Get(fmt.Sprint("enumNames.", i)).Str, value)
	}
	for _, option := range append(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()...) {
		add(option.Get("title").Str, option.Get("const"))
	}
	if schema.Get("type").Str == "boolean" {
		return []string{"Yes", "No"}, []string{"true", "false"}
	}
	return labels, values
}

func (s *Session) editField(ctx context.Context, field *formField) {
	question := protocol.Question{Title: strings.TrimSpace(field.label() + "\n" + field.schema.Get("description").Str)}
	if field.schema.Get("type").Str == "array" {
		s.pickSeveral(ctx, question, field)
		return
	}
	var values []string
	question.Options, values = choices(field.schema)
	question.Placeholder = plain.Line(gjson.Parse(field.value).String())
	switch answer, answered := s.Ask(ctx, question); {
	case !answered:
	case slices.Contains(question.Options, answer):
		field.value = values[slices.Index(question.Options, answer)]
	case answer == "":
		field.value = field.schema.Get("default").Raw
	default: // the check before sending turns the text of a number into one
		field.value = string(encode(answer))
	}
}

func (s *Session) pickSeveral(ctx context.Context, question protocol.Question, field *formField) {
	labels, values := choices(field.schema.Get("items"))
	var chosen []string
	for _, value := range gjson.Parse(field.value).Array() {
		chosen = append(chosen, value.Raw)
	}
	for {
		question.Options = nil
		for i, label := range labels {
			mark := "[ ] "
			if slices.Contains(chosen, values[i]) {
				mark = "[x] "
			}
			question.Options = append(question.Options, mark+label)
		}
		question.Options = append(question.Options, choiceDone)
		answer, _ := s.Ask(ctx, question)
		index := slices.Index(question.Options, answer)
		if index < 0 || index == len(labels) {
			return
		}
		if at := slices.Index(chosen, values[index]); at >= 0 {
			chosen = slices.Delete(chosen, at, at+1)
		} else {
			chosen = append(chosen, values[index])
		}
		field.value = "[" + strings.Join(chosen, ",") + "]"
	}
}
