package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"pi-mcp/config"
	"pi-mcp/mcpclient/remote"
	"pi-mcp/output/plain"
)

const stepTimeout = 30 * time.Second

// authority is the authorization server of an MCP server, and the resource that tokens are asked for.
type authority struct {
	oauthex.AuthServerMeta
	resource string
	scopes   []string // those that the resource advertises
}

// httpClient follows redirects only for documents: a credential goes to the address that was checked, or nowhere.
func (c *Client) httpClient() *http.Client {
	return &http.Client{Transport: c.Transport, Timeout: stepTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return c.checkAddress(next.URL.String())
	}}
}

// checkAddress allows private addresses, where intranet servers live, but lets no remote server point into this machine.
func (c *Client) checkAddress(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || !config.IsSecure(parsed):
		return fmt.Errorf("sign-in needs https, but the server names %q", plain.Clip(address, 200))
	case config.IsLoopback(parsed) && !config.IsLoopback(c.URL) && c.Settings.MetadataURL == "":
		return fmt.Errorf("a remote server names an address on this machine, %q, for sign-in", plain.Clip(address, 200))
	}
	return nil
}

// firstDocument decodes the first of the addresses that holds a JSON document.
func firstDocument[T any](ctx context.Context, c *Client, addresses []string) (*T, error) {
	for _, address := range slices.Compact(addresses) {
		if address == "" {
			continue
		}
		if err := c.checkAddress(address); err != nil {
			return nil, err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept", "application/json")
		response, err := c.httpClient().Do(request)
		if err != nil {
			return nil, err
		}
		document := new(T)
		err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(document)
		_ = response.Body.Close()
		if response.StatusCode >= 500 {
			return nil, fmt.Errorf("%s answered %s. Try again later", address, response.Status)
		} else if response.StatusCode == http.StatusOK && err == nil {
			return document, nil
		}
	}
	return nil, nil
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

func (c *Client) discover(ctx context.Context, asked challenge) (*authority, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	path := strings.TrimSuffix(c.URL.EscapedPath(), "/")
	found, issuer := &authority{resource: origin(c.URL) + c.URL.EscapedPath()}, origin(c.URL)
	resource, err := firstDocument[oauthex.ProtectedResourceMetadata](ctx, c, []string{asked.Metadata, issuer + wellKnown + path, issuer + wellKnown})
	if err != nil && c.Settings.MetadataURL == "" {
		return nil, err
	}
	if resource != nil && resource.Resource != "" {
		if !c.isWithin(resource.Resource) {
			return nil, fmt.Errorf("the server's metadata is for another resource, %q, so no token is asked for", plain.Clip(resource.Resource, 200))
		}
		if found.resource, found.scopes = resource.Resource, resource.ScopesSupported; len(resource.AuthorizationServers) > 0 {
			issuer = resource.AuthorizationServers[0]
		}
	}
	addresses := metadataAddresses(issuer)
	if c.Settings.MetadataURL != "" {
		addresses = []string{c.Settings.MetadataURL}
	}
	metadata, err := firstDocument[oauthex.AuthServerMeta](ctx, c, addresses)
	switch {
	case err != nil:
		return nil, err
	case metadata == nil && resource == nil && c.Settings.MetadataURL == "": // the fixed endpoints of 2025-03-26
		metadata = &oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token",
			RegistrationEndpoint: issuer + "/register", CodeChallengeMethodsSupported: []string{"S256"},
		}
	case metadata == nil:
		return nil, errors.New(`the authorization server publishes no metadata. Set "oauth": {"authServerMetadataUrl": …}`)
	case c.Settings.MetadataURL == "" && !sameIssuer(metadata.Issuer, issuer):
		return nil, fmt.Errorf(`the metadata of %q names another issuer, %q. If that is right, set "oauth": {"authServerMetadataUrl": …}`,
			plain.Clip(issuer, 200), plain.Clip(metadata.Issuer, 200))
	}
	found.AuthServerMeta = *metadata
	return found, c.checkAddress(metadata.TokenEndpoint)
}

// isWithin accepts the server's own address, or a parent of it.
func (c *Client) isWithin(resource string) bool {
	parsed, err := url.Parse(resource)
	return err == nil && remote.SameOrigin(parsed, c.URL) &&
		strings.HasPrefix(strings.TrimSuffix(c.URL.Path, "/")+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

// sameIssuer is exact, but for the final slash of an issuer with no path, on which Google disagrees with itself.
func sameIssuer(a, b string) bool {
	bare := strings.TrimSuffix(a, "/")
	return a == b || bare == strings.TrimSuffix(b, "/") && strings.Count(bare, "/") == 2
}

func metadataAddresses(issuer string) []string {
	parsed, err := url.Parse(issuer)
	if err != nil {
		return nil
	}
	root, path := origin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	return []string{
		root + "/.well-known/oauth-authorization-server" + path,
		root + "/.well-known/openid-configuration" + path,
		root + path + "/.well-known/openid-configuration",
	}
}
