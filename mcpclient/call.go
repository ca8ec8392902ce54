package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"pi-mcp/config"
	"pi-mcp/mcpclient/catalog"
	"pi-mcp/mcpclient/oauth"
	"pi-mcp/mcpclient/rawjson"
	"pi-mcp/mcpclient/remote"
	"pi-mcp/mcpclient/rpc"
)

// ErrTimeout is the kind of error of a request that the server let run out.
var ErrTimeout = errors.New("no answer")

func timeoutError(limit time.Duration) error {
	return fmt.Errorf(`%w within %s. To wait longer, raise "timeout"`, ErrTimeout, limit)
}

// withTimeout bounds a request that has no progress to wait for.
func (s *Server) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := s.Entry().Timeout
	return context.WithTimeoutCause(ctx, limit, timeoutError(limit))
}

// Call is a request to run a tool.
type Call struct {
	Tool     string
	Args     string        // a JSON object
	Timeout  time.Duration // zero for the server's own
	Progress func(gjson.Result)
}

// use runs work on the connection. It runs it again, on a new one, only if the server certainly did not act on it.
func (s *Server) use(ctx context.Context, report bool, work func(*conn) error) error {
	for try := 0; ; try++ {
		c, err := s.acquire(ctx)
		if err != nil {
			return rpc.NotRun(err)
		}
		err = work(c)
		replaced := c.wasReplaced(err)
		s.change(func() {
			switch {
			case s.conn != c:
			case replaced:
				s.dropLocked(nil)
			case err == nil:
				s.Err = nil
			case errors.Is(err, oauth.ErrSignInNeeded):
				s.Err = err
			case report && ctx.Err() == nil:
				s.LastErr = s.secrets.MaskError(err)
			}
		})
		died := rpc.WasNotRun(err) && c.peer.Life().Err() != nil && !errors.Is(err, rpc.ErrClosed)
		s.release(c)
		if try > 0 || !replaced && !died || ctx.Err() != nil || errors.As(err, new(laterRound)) {
			return s.secrets.MaskError(err)
		}
	}
}

// wasReplaced reports whether a request was plainly refused because the server is no longer the one that we met.
// A tool's own errors can have any code and wording, so the evidence must fit the connection.
func (c *conn) wasReplaced(err error) bool {
	refusal, refused := errors.AsType[*rpc.Error](err)
	return errors.Is(err, rpc.ErrSessionExpired) ||
		refused && refusal.Code == mcp.UNSUPPORTED_PROTOCOL_VERSION && len(refusal.Supported()) > 0 ||
		refused && c.stateful && c.server.Entry().Transport != config.Stdio && remote.SaysSessionIsLost(refusal)
}

// laterRound is the failure of a request whose first round the server has acted on, so it is never begun again.
type laterRound struct{ error }

func (e laterRound) Unwrap() error { return e.error }

// Call runs a tool and returns its raw result.
func (s *Server) Call(ctx context.Context, call Call) (result rawjson.Value, err error) {
	err = s.use(ctx, true, func(c *conn) (err error) {
		began, changes := time.Now(), c.changes.Load()
		result, err = c.callTool(ctx, call)
		if c.mirrorsHeaders() && rpc.HasCode(err, mcp.HEADER_MISMATCH) && !errors.As(err, new(laterRound)) { // refused unrun: the schema has changed
			c.stale.Store(true)
			if s.refresh(ctx, c, false) == nil {
				result, err = c.callTool(ctx, call)
			}
		}
		s.change(func() {
			if s.Calls, s.CallTime = s.Calls+1, s.CallTime+time.Since(began); err == nil {
				s.failures = 0
			}
		})
		if c.changes.Load() != changes { // the call may have unlocked tools, which the next request should have
			s.awaitListing(ctx, c)
		}
		return err
	})
	return result, err
}

func (c *conn) callTool(ctx context.Context, call Call) (rawjson.Value, error) {
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: call.Tool, Arguments: json.RawMessage(call.Args)}}
	if c.mirrorsHeaders() {
		request.Header = parameterHeaders(c.server.Status().Tools.Tool(call.Tool), call.Args)
	}
	c.served.Store(true)
	return c.converse(ctx, call.Timeout, call.Progress, func(ctx context.Context, meta *mcp.Meta, trip mcp.MultiRoundTripParams) error {
		request.Params.Meta, request.Params.MultiRoundTripParams = meta, trip
		_, err := c.client.CallTool(ctx, request)
		return err
	})
}

func parameterHeaders(tool *catalog.Tool, args string) http.Header {
	if tool == nil || !strings.Contains(tool.Schema, "x-mcp-header") {
		return nil
	}
	header := http.Header{}
	for name, value := range mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: json.RawMessage(tool.Schema)}, []byte(`{"arguments":`+args+`}`)) {
		header.Set(name, value)
	}
	return header
}

type sender func(context.Context, *mcp.Meta, mcp.MultiRoundTripParams) error

// converse sends a request until its result is complete, answering what the server asks in between.
func (c *conn) converse(ctx context.Context, timeout time.Duration, progress func(gjson.Result), send sender) (rawjson.Value, error) {
	const mostRounds = 10
	ctx, token, stop := c.watchdog(ctx, cmp.Or(timeout, c.server.Entry().Timeout), progress)
	defer stop()
	var trip mcp.MultiRoundTripParams
	for round := range mostRounds {
		x := &rpc.Exchange{}
		err := x.Cause(ctx, send(x.In(ctx), &mcp.Meta{ProgressToken: token}, trip))
		if refusal, ok := errors.AsType[*rpc.Error](err); ok && refusal.Code == mcp.URL_ELICITATION_REQUIRED {
			for _, request := range refusal.Data.Get("elicitations").Array() {
				_, _ = c.answer(ctx, "elicitation/create", request) // the model hears the refusal, and may call again
			}
		}
		if err != nil && round > 0 {
			return x.Result, laterRound{err}
		} else if err != nil || x.Result.Get("resultType").String() != "input_required" {
			return x.Result, err
		}
		if trip, err = c.provideInput(ctx, x.Result); err != nil {
			return rawjson.Value{}, err
		}
		if len(trip.InputResponses) == 0 { // it only asks us to come back
			rpc.Pause(ctx, time.Duration(round)*100*time.Millisecond)
		}
	}
	return rawjson.Value{}, fmt.Errorf("the server still asked for input after %d rounds", mostRounds)
}

func (c *conn) provideInput(ctx context.Context, result rawjson.Value) (mcp.MultiRoundTripParams, error) {
	trip := mcp.MultiRoundTripParams{RequestState: result.Get("requestState").String()}
	answers := map[string]any{}
	for key, request := range gjson.ParseBytes(result.Get("inputRequests").Raw).ForEach {
		answer, err := c.answer(ctx, request.Get("method").Str, request.Get("params"))
		if err != nil {
			return trip, fmt.Errorf("the server asked for input that cannot be given: %w", err)
		}
		answers[key.Str] = answer
	}
	encoded, err := json.Marshal(answers)
	if err == nil {
		err = json.Unmarshal(encoded, &trip.InputResponses)
	}
	return trip, err
}

// watchdog ends ctx after a silence. Progress breaks a silence, and the time that the user takes to answer is none.
func (c *conn) watchdog(ctx context.Context, limit time.Duration, progress func(gjson.Result)) (_ context.Context, token int64, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var lastProgress atomic.Int64
	token = c.tokens.Add(1)
	key := strconv.FormatInt(token, 10)
	c.watchers.Store(key, func(params gjson.Result) {
		if lastProgress.Store(time.Now().UnixNano()); progress != nil {
			progress(params)
		}
	})
	timer := time.AfterFunc(limit, func() {
		for ctx.Err() == nil {
			left := limit - time.Since(time.Unix(0, max(lastProgress.Load(), c.lastAsked.Load())))
			if c.asking.Load() > 0 {
				left = limit
			}
			if left <= 0 {
				cancel(timeoutError(limit))
			}
			rpc.Pause(ctx, left)
		}
	})
	return ctx, token, func() {
		timer.Stop()
		cancel(nil)
		c.watchers.Delete(key)
	}
}

// OutcomeUnknown reports whether a failed call may have run all the same.
func OutcomeUnknown(err error) bool {
	_, answered := errors.AsType[*rpc.Error](err)
	return !answered && (!rpc.WasNotRun(err) || errors.As(err, new(laterRound)))
}
