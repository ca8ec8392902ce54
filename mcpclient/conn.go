package mcpclient

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"pi-mcp/mcpclient/rpc"
)

// conn is one connection, from its handshake to its end.
type conn struct {
	server       *Server
	peer         *rpc.Peer
	client       *client.Client
	gone         chan struct{} // closed once its processes are
	close        func()
	plan         plan // that opens it in one try
	stateful     bool
	capabilities gjson.Result
	instructions string

	served    atomic.Bool   // a call has been sent on it
	stale     atomic.Bool   // the server has announced other tools
	changes   atomic.Int64  // how often it has
	announced chan string   // list changes, for follow
	listing   chan struct{} // held while its tools are listed
	listedAt  time.Time     // under listing
	asking    atomic.Int32  // questions that the user is answering
	lastAsked atomic.Int64  // when the last of them ended, in Unix nanoseconds
	tokens    atomic.Int64
	watchers  sync.Map // progress token to func(gjson.Result)

	// Under the server's lock.
	users    int
	lastUsed time.Time
}

func (c *conn) isModern() bool { return mcp.IsModernProtocol(c.peer.Version()) }

func (c *conn) handlers() rpc.Handlers {
	return rpc.Handlers{Notify: c.notified, Answer: c.answer, Chatter: func(line string) { c.server.log("stdout", line) }}
}

func (c *conn) notified(method string, params gjson.Result) {
	switch method {
	case "notifications/progress":
		if watcher, ok := c.watchers.Load(params.Get("progressToken").String()); ok {
			watcher.(func(gjson.Result))(params)
		}
	case "notifications/message":
		c.server.log(strings.TrimSpace(params.Get("level").Str+" "+params.Get("logger").Str), params.Get("data").String())
	case "notifications/tools/list_changed":
		c.stale.Store(true)
		c.changes.Add(1)
		c.announce("tools")
	case "notifications/prompts/list_changed":
		c.announce("prompts")
	}
}

func (c *conn) announce(list string) {
	select {
	case c.announced <- list:
	default: // plenty are queued already
	}
}

// ownCapabilities advertises only what works: elicitation needs somebody to ask.
func (c *conn) ownCapabilities() mcp.ClientCapabilities {
	capabilities := mcp.ClientCapabilities{Roots: &struct {
		ListChanged bool `json:"listChanged,omitempty"`
	}{}}
	if c.server.pool.hooks.Elicit != nil {
		capabilities.Elicitation = &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}
	}
	return capabilities
}

// answer serves a server's request, whether it came as one or inside an input_required result.
func (c *conn) answer(ctx context.Context, method string, params gjson.Result) (any, error) {
	pool := c.server.pool
	switch method {
	case "ping":
		return struct{}{}, nil
	case "roots/list":
		root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(pool.env.Cwd), "/")}
		return map[string]any{"roots": []mcp.Root{{URI: root.String(), Name: filepath.Base(pool.env.Cwd)}}}, nil
	case "elicitation/create":
		if pool.hooks.Elicit == nil {
			return map[string]string{"action": "decline"}, nil
		}
		c.asking.Add(1)
		defer c.asking.Add(-1)
		defer func() { c.lastAsked.Store(time.Now().UnixNano()) }()
		return pool.hooks.Elicit(ctx, c.server.Entry().Name, params)
	}
	return nil, &rpc.Error{Code: mcp.METHOD_NOT_FOUND, Message: "pi-mcp does not offer " + cmp.Or(method, "that")}
}
