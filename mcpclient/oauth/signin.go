package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"pi-mcp/output/plain"
)

const approvalTimeout = 5 * time.Minute

var errOtherSignIn = errors.New("this answer belongs to no sign-in that is under way. Start one with login")

// Flow is a sign-in that waits for the user's approval.
type Flow struct {
	URL      string // where to approve; empty when no approval is needed
	client   *Client
	state    string
	callback *callback
}

// Begin starts a sign-in. The caller shows the URL, waits, and closes the flow.
func (c *Client) Begin(ctx context.Context) (*Flow, error) {
	defer c.forget()
	flow := &Flow{client: c, state: rand.Text()}
	err := c.update(ctx, func(r *record, g *grant) error {
		if c.isMachine() {
			return c.signInAsMachine(ctx, r, g)
		}
		return flow.begin(ctx, r, g)
	})
	if err != nil {
		flow.Close()
		return nil, err
	}
	return flow, nil
}

func (f *Flow) begin(ctx context.Context, r *record, held *grant) error {
	c := f.client
	found, err := c.discover(ctx, r.Challenge)
	if err != nil {
		return err
	}
	if err := c.checkAddress(found.AuthorizationEndpoint); err != nil {
		return err
	}
	if !slices.Contains(found.CodeChallengeMethodsSupported, "S256") && c.Settings.MetadataURL == "" {
		return errors.New(`the authorization server does not advertise PKCE. If it has it all the same, set "oauth": {"authServerMetadataUrl": …}`)
	}
	scope := c.scope(found, r.Challenge, held)
	if scope != "" && slices.Contains(found.ScopesSupported, "offline_access") { // on its own it would displace the default scopes
		scope = union(scope, "offline_access")
	}
	if f.callback, err = c.listen(held.Client.RedirectURI); err != nil {
		return err
	}
	identity, err := c.identify(ctx, found, held, f.callback.redirect, scope)
	if err != nil {
		return err
	}
	held.Pending = &pending{
		Next:  grant{Issuer: found.Issuer, TokenURL: found.TokenEndpoint, Resource: found.resource, Client: identity, Scope: scope},
		State: f.state, Verifier: oauth2.GenerateVerifier(), RedirectURI: f.callback.redirect.String(),
		NeedsIssuer: found.AuthorizationResponseIssParameterSupported, Expiry: time.Now().Add(2 * approvalTimeout),
	}
	f.URL = c.authorizationURL(found, held.Pending)
	f.callback.serve(func(answer url.Values) error { return c.finish(ctx, answer, true) })
	return nil
}

func (c *Client) authorizationURL(found *authority, p *pending) string {
	var options []oauth2.AuthCodeOption
	if sameIssuer(found.Issuer, "https://accounts.google.com") {
		options = append(options, oauth2.AccessTypeOffline, oauth2.ApprovalForce)
	} else if slices.Contains(strings.Fields(p.Next.Scope), "offline_access") && slices.Contains(found.ScopesSupported, "openid") {
		options = append(options, oauth2.ApprovalForce) // OpenID Connect grants offline access only with a consent prompt
	}
	for name, value := range c.Settings.Parameters {
		if !slices.Contains([]string{"state", "client_id", "redirect_uri", "response_type"}, name) {
			options = append(options, oauth2.SetAuthURLParam(name, value))
		}
	}
	request := oauth2.Config{
		ClientID: p.Next.Client.ID, RedirectURL: p.RedirectURI, Scopes: strings.Fields(p.Next.Scope),
		Endpoint: oauth2.Endpoint{AuthURL: found.AuthorizationEndpoint},
	}
	return request.AuthCodeURL(p.State, append(options, oauth2.S256ChallengeOption(p.Verifier), oauth2.SetAuthURLParam("resource", p.Next.Resource))...)
}

// Wait returns when the browser has come back, or Complete has been called, here or in another process.
func (f *Flow) Wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, approvalTimeout, errors.New("nobody approved the sign-in within 5 minutes. Run login again"))
	defer cancel()
	for poll := time.Tick(250 * time.Millisecond); ; {
		select {
		case err := <-f.callback.outcome:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-poll:
		}
		switch g, err := f.client.current(); {
		case err != nil:
			return err
		case g.Pending == nil && g.AccessToken != "":
			return nil
		case g.Pending == nil || g.Pending.State != f.state:
			return errors.New("another sign-in, or a sign-out, took this one's place")
		}
	}
}

// Close stops listening for the browser. Complete still works for a while.
func (f *Flow) Close() {
	if f.callback != nil {
		f.callback.close()
	}
}

// Complete finishes a sign-in with what the user pasted: the address that the browser ended on, or just its code.
func (c *Client) Complete(ctx context.Context, pasted string) error {
	pasted = strings.Trim(strings.TrimSpace(pasted), `"'`)
	query, _, _ := strings.Cut(pasted[strings.IndexByte(pasted, '?')+1:], "#")
	if answer, _ := url.ParseQuery(query); answer.Has("code") || answer.Has("error") {
		return c.finish(ctx, answer, true)
	}
	if pasted == "" || strings.Contains(pasted, "://") {
		return errors.New("that holds no code. Paste the address that the browser showed after you approved")
	}
	return c.finish(ctx, url.Values{"code": {pasted}}, false)
}

func (c *Client) finish(ctx context.Context, answer url.Values, whole bool) error {
	defer c.forget()
	c.Secrets.Add(answer.Get("code"))
	return c.update(ctx, func(r *record, g *grant) error {
		p := g.Pending
		switch {
		case p == nil || time.Now().After(p.Expiry) || whole && answer.Get("state") != p.State:
			return errOtherSignIn
		case whole && (answer.Has("iss") || p.NeedsIssuer) && answer.Get("iss") != p.Next.Issuer:
			return fmt.Errorf("the answer does not name %q as its issuer, so it is not used", p.Next.Issuer)
		case answer.Has("error"):
			return fmt.Errorf("the sign-in was refused: %s", plain.Summary(cmp.Or(answer.Get("error_description"), answer.Get("error")), 300))
		}
		next := p.Next
		err := c.requestToken(ctx, &next, url.Values{
			"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {p.Verifier}, "redirect_uri": {p.RedirectURI},
		})
		if err == nil {
			*g, r.Challenge.Scope = next, ""
		}
		return err
	})
}
