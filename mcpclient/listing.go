package mcpclient

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"pi-mcp/config"
	"pi-mcp/mcpclient/catalog"
	"pi-mcp/mcpclient/rpc"
)

// listing is the tools as they were just listed.
type listing struct {
	Page
	tools *catalog.Catalog
}

func (c *conn) listTools(ctx context.Context) (listed listing, err error) {
	// Some servers with tools declare nothing at all, so only one that declares other things is not asked.
	offersOnlyOthers := !c.capabilities.Get("tools").Exists() && (c.capabilities.Get("resources").Exists() || c.capabilities.Get("prompts").Exists())
	for try := 0; !offersOnlyOthers && (try == 0 || try == 1 && c.stale.Load()); try++ {
		c.stale.Store(false)
		if listed.Page, err = c.allPages(ctx, toolList); err != nil {
			c.stale.Store(true)
			return listed, err
		}
	}
	var reject func(*catalog.Tool) error
	if c.mirrorsHeaders() {
		reject = func(tool *catalog.Tool) error {
			if annotated := withHeaderParameters(tool); annotated != nil {
				return mcp.ValidateParamHeaderAnnotations(annotated)
			}
			return nil
		}
	}
	listed.tools = catalog.New(listed.Items, c.server.Entry().Restricted, reject)
	return listed, nil
}

func (c *conn) mirrorsHeaders() bool {
	return c.isModern() && c.server.Entry().Transport != config.Stdio
}

// withHeaderParameters returns the tool in mcp-go's form, or nil if none of its parameters can belong in a header.
func withHeaderParameters(tool *catalog.Tool) *mcp.Tool {
	if tool == nil || !strings.Contains(tool.Schema, "x-mcp-header") {
		return nil
	}
	return &mcp.Tool{Name: tool.Name, RawInputSchema: json.RawMessage(tool.Schema)}
}

// refresh lists the tools again if the server has announced a change, or if forced.
func (s *Server) refresh(ctx context.Context, c *conn, force bool) error {
	select {
	case c.listing <- struct{}{}:
		defer func() { <-c.listing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !c.stale.Load() && (!force || time.Since(c.listedAt) < 100*time.Millisecond) {
		return nil
	}
	ctx, cancel := s.withTimeout(ctx)
	defer cancel()
	listed, err := c.listTools(ctx)
	if err != nil {
		return err
	}
	s.change(func() {
		if s.conn == c {
			s.publishLocked(c, listed)
		}
	})
	return nil
}

// awaitListing waits a short while for announced tools. A slower listing goes on behind it.
func (s *Server) awaitListing(ctx context.Context, c *conn) {
	listed := make(chan struct{})
	go func() {
		defer close(listed)
		_ = s.refresh(c.peer.Life(), c, false) // the call has succeeded, and the old list stays
	}()
	select {
	case <-listed:
	case <-ctx.Done():
	case <-time.After(2 * time.Second):
	}
}

// Relist lists the tools again, whatever the server has announced, connecting first if need be.
func (s *Server) Relist(ctx context.Context) (Status, error) {
	s.change(func() {
		if s.failures, s.retryAt = 0, (time.Time{}); s.conn != nil {
			s.conn.stale.Store(true)
		}
	})
	return s.Connect(ctx)
}

func (s *Server) publishLocked(c *conn, listed listing) {
	c.listedAt, s.cacheRead = time.Now(), 2
	s.Tools = listed.tools.Succeeding(s.Tools)
	s.Overview = catalog.Overview{
		Protocol: c.peer.Version(), Asked: c.plan.version, SSE: c.plan.sse, HasResources: c.capabilities.Get("resources").Exists(),
		Prompts: s.Overview.Prompts, ToolCount: len(s.Tools.Tools), Expires: listed.expires,
	}
	if !s.Entry().Restricted {
		s.Overview.Instructions = c.instructions
	}
	s.unkeyed = listed.private && hasUnseenCredentials(s.Entry().Endpoint)
	s.pool.tasks.Go(s.save)
}

// follow keeps the lists current for as long as the connection lives. Prompts never hold the tools back.
func (s *Server) follow(c *conn) {
	c.announce("prompts")
	go c.subscribe(func() { c.stale.Store(true); c.announce("tools") })
	go func() {
		for life := c.peer.Life(); life.Err() == nil; {
			select {
			case list := <-c.announced:
				if err := s.refresh(life, c, false); err != nil && life.Err() == nil {
					s.log("error", "listing tools: "+err.Error())
				}
				if list == "prompts" {
					_ = s.refreshPrompts(life, c) // Prompts reports a failure to whoever asks for them
				}
				rpc.Pause(life, 50*time.Millisecond) // a server that announces with each listing must not spin us
			case <-life.Done():
			}
		}
	}()
}

func (s *Server) refreshPrompts(ctx context.Context, c *conn) error {
	var prompts []catalog.Prompt
	if c.capabilities.Get("prompts").Exists() {
		ctx, cancel := s.withTimeout(ctx)
		defer cancel()
		all, err := c.allPages(ctx, promptList)
		if err != nil {
			return err
		}
		prompts = catalog.ReadPrompts(all.Items, s.Entry().Restricted)
	}
	s.change(func() {
		if s.conn == c && len(prompts)+len(s.Overview.Prompts) > 0 {
			s.Overview.Prompts = prompts
			s.pool.tasks.Go(s.save)
		}
	})
	return nil
}
