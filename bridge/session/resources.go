package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"pi-mcp/bridge/protocol"
	"pi-mcp/config"
	"pi-mcp/mcpclient"
	"pi-mcp/output"
	"pi-mcp/output/plain"
)

func offersResources(m *member) bool {
	return m.usable() && m.Entry().ServerExposure() != config.Hidden
}

func (s *Session) listResources(ctx context.Context, call protocol.Call) protocol.Result {
	list, args := mcpclient.ResourceList, gjson.ParseBytes(call.Args)
	if call.Tool == listTemplatesTool {
		list = mcpclient.TemplateList
	}
	answer := map[string]any{}
	// A server that nobody has used stays unstarted.
	members := s.where(func(m *member) bool {
		return offersResources(m) && (m.loaded || m.connected || m.Entry().ServerExposure() != config.OnDemand || !s.holds || s.lacksCallLocked())
	})
	var cursor *string
	named := args.Get("server").String() != ""
	if named {
		m, err := s.find(args.Get("server").String(), offersResources)
		if err != nil {
			return failure(protocol.Target{}, kindOther, err.Error())
		}
		if members, answer["server"] = []*member{m}, m.name(); args.Get("cursor").Str != "" {
			cursor = new(args.Get("cursor").Str)
		}
	}
	var mu sync.Mutex
	pages, failures := map[*member]mcpclient.Page{}, map[string]string{}
	eachAtOnce(members, func(m *member) {
		page, err := m.Resources(ctx, list, cursor, !named)
		mu.Lock()
		defer mu.Unlock()
		if pages[m] = page; err != nil {
			failures[m.name()] = explain(m, err)
		}
	})
	items := []json.RawMessage{}
	for _, m := range members {
		if reason, failed := failures[m.name()]; failed && named {
			return failure(protocol.Target{Server: m.name()}, kindConnection, reason)
		} else if failed {
			answer["errors"] = failures
		}
		if next := pages[m].Next; next != nil && *next != "" {
			answer["nextCursor"] = *next
		}
		for _, item := range pages[m].Items {
			if entry := resourceEntry(m, gjson.Parse(item)); entry != nil {
				items = append(items, entry)
			}
		}
	}
	answer[string(list)] = items
	text := encode(answer)
	result := s.present([]output.Block{{Text: text}}, nil, call)
	if call.Whole {
		result.StructuredContent = text
	}
	return result
}

// resourceEntry returns a listed resource with its server, or nil for an MCP App's, which Pi cannot show.
func resourceEntry(m *member, item gjson.Result) json.RawMessage {
	if strings.HasPrefix(item.Get("uri").Str+item.Get("uriTemplate").Str, "ui://") || strings.Contains(item.Get("mimeType").Str, "profile=mcp-app") {
		return nil
	}
	entry := fmt.Appendf(nil, `{"server":%s`, encode(m.name()))
	for key, value := range item.ForEach {
		isAddress := key.Str == "uri" || key.Str == "uriTemplate" || key.Str == "size"
		if item.IsObject() && key.Str != "icons" && key.Str != "_meta" && key.Str != "server" && (isAddress || !m.Entry().Restricted) {
			entry = fmt.Appendf(entry, ",%s:%s", key.Raw, pretty.Ugly([]byte(value.Raw)))
		}
	}
	return append(entry, '}')
}

func (s *Session) readResource(ctx context.Context, call protocol.Call) protocol.Result {
	args := gjson.ParseBytes(call.Args)
	m, err := s.find(args.Get("server").String(), offersResources)
	if err != nil {
		return failure(protocol.Target{}, kindOther, err.Error())
	}
	raw, err := m.ReadResource(ctx, args.Get("uri").String())
	if err != nil {
		return failure(protocol.Target{Server: m.name()}, kindOf(err), explain(m, err))
	}
	var whole json.RawMessage
	if call.Whole {
		whole = encode(map[string]any{"server": m.name(), "uri": args.Get("uri").String(), "contents": json.RawMessage(raw.Get("contents").Raw)})
	}
	result := s.present(s.Keeper.ResourceBlocks(raw), m, call)
	result.StructuredContent = whole
	return result
}

// encode is json.Marshal without the escapes meant for HTML, for values that cannot fail.
func encode(value any) []byte {
	text, _ := plain.Encode(value, "") // only types that encode come here
	return bytes.TrimSpace(text)
}
