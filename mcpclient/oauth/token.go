package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"pi-mcp/output/plain"
)

// tokenError is a refusal of the token endpoint, without its body, which may echo a secret.
type tokenError struct {
	status       int
	code, detail string
}

func (e *tokenError) Error() string {
	return "the authorization server refused: " + plain.Summary(strings.TrimSpace(e.code+" "+e.detail), 300)
}

// requestToken asks for a token by any grant type, and puts it in g.
func (c *Client) requestToken(ctx context.Context, g *grant, parameters url.Values) error {
	parameters.Set("resource", g.Resource)
	// Of x/oauth2's configs only this one lets a refresh carry "resource"; it takes any grant_type.
	request := clientcredentials.Config{
		ClientID: g.Client.ID, ClientSecret: g.Client.Secret, TokenURL: g.TokenURL,
		EndpointParams: parameters, AuthStyle: oauth2.AuthStyleInParams,
	}
	if g.Client.ID == c.Settings.ClientID {
		request.ClientSecret = c.Settings.ClientSecret
	}
	switch g.Client.AuthMethod {
	case "client_secret_basic":
		request.AuthStyle = oauth2.AuthStyleInHeader
	case "none":
		request.ClientSecret = ""
	case "private_key_jwt":
		assertion, err := c.assertion(g)
		if err != nil {
			return fmt.Errorf(`"oauth.privateKey" cannot sign: %w`, err)
		}
		request.ClientSecret = ""
		parameters.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		parameters.Set("client_assertion", assertion)
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, c.httpClient()))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return &tokenError{refused.Response.StatusCode, refused.ErrorCode, c.Secrets.Mask(cmp.Or(refused.ErrorDescription, refused.Response.Status))}
	} else if err != nil {
		return fmt.Errorf("no token came from the authorization server: %w", err)
	}
	c.Secrets.Add(token.AccessToken, token.RefreshToken)
	granted, _ := token.Extra("scope").(string)
	g.AccessToken, g.RefreshToken = token.AccessToken, cmp.Or(token.RefreshToken, g.RefreshToken)
	g.Scope, g.Expiry = cmp.Or(granted, g.Scope), token.Expiry
	if !g.Expiry.IsZero() { // renew a little early, so that none expires on its way
		g.Expiry = g.Expiry.Add(-min(time.Until(g.Expiry)/10, 30*time.Second))
	}
	return nil
}

func (c *Client) assertion(g *grant) (string, error) {
	pem := []byte(c.Settings.PrivateKey)
	var key any
	var err error
	algorithm := "ES256"
	if key, err = jwt.ParseECPrivateKeyFromPEM(pem); err != nil {
		algorithm = "RS256"
		key, err = jwt.ParseRSAPrivateKeyFromPEM(pem)
	}
	method := jwt.GetSigningMethod(cmp.Or(c.Settings.SigningAlgorithm, algorithm))
	if err != nil || method == nil {
		return "", errors.New(`it must be an EC or RSA key in PEM form that fits "signingAlgorithm"`)
	}
	now := time.Now()
	return jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": g.Client.ID, "sub": g.Client.ID, "aud": g.Issuer, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(),
	}).SignedString(key)
}
