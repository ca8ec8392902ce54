package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"pi-mcp/config/safefile"
)

const (
	tokenDir     = "mcp-tokens"
	storeVersion = 1
)

// record is one server's file. At most one of Sealed and Plain is set.
type record struct {
	Version   int       `json:"version"`
	Server    string    `json:"server"`
	SignedOut bool      `json:"signedOut,omitempty"` // keeps another client's sign-in from being picked up again
	Challenge challenge `json:"challenge,omitzero"`
	Sealed    []byte    `json:"sealed,omitempty"` // a grant, under AES-256-GCM
	Plain     *grant    `json:"plain,omitempty"`
}

// challenge is what the server last asked for. It is kept because the sign-in may happen in another process.
type challenge struct {
	Metadata string `json:"metadata,omitempty"`
	Scope    string `json:"scope,omitempty"`
}

// grant is all that we hold from one authorization server.
type grant struct {
	Issuer       string       `json:"issuer,omitempty"`
	TokenURL     string       `json:"tokenUrl,omitempty"`
	Resource     string       `json:"resource,omitempty"`
	Client       registration `json:"client,omitzero"`
	AccessToken  string       `json:"accessToken,omitempty"`
	RefreshToken string       `json:"refreshToken,omitempty"`
	Expiry       time.Time    `json:"expiry,omitzero"`
	Scope        string       `json:"scope,omitempty"`
	Pending      *pending     `json:"pending,omitempty"`
}

// registration is our identity there. A configured secret is never stored.
type registration struct {
	ID          string    `json:"id,omitempty"`
	Secret      string    `json:"secret,omitempty"`
	AuthMethod  string    `json:"authMethod,omitempty"`
	RedirectURI string    `json:"redirectUri,omitempty"` // of a dynamic registration
	Expiry      time.Time `json:"expiry,omitzero"`
}

// pending is a sign-in that waits for its code. The grant beside it stays in use until then.
type pending struct {
	Next        grant     `json:"next"`
	State       string    `json:"state"`
	Verifier    string    `json:"verifier"`
	RedirectURI string    `json:"redirectUri"`
	NeedsIssuer bool      `json:"needsIssuer,omitempty"`
	Expiry      time.Time `json:"expiry"`
}

// path binds a sign-in to the server's name and address and, for a project's server, to the project.
func (c *Client) path() string {
	return c.Env.AgentPath(tokenDir, safefile.Name(c.Name, c.URL.String(), c.Project)+".json")
}

func (c *Client) readRecord() (record, error) {
	r := record{Version: storeVersion, Server: c.Name}
	data, err := safefile.Read(c.path(), 4<<20)
	if err == nil && data != nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("%s cannot be read (%w). Sign out, then in again", c.path(), err)
	}
	if r.Version != storeVersion {
		return r, fmt.Errorf("%s was written by a newer pi-mcp. Upgrade this one", c.path())
	}
	return r, nil
}

// open returns the record's grant: our own, another client's, or an empty one.
func (c *Client) open(r record) (*grant, error) {
	g := &grant{}
	switch {
	case r.Sealed != nil:
		aead, err := c.Vault.cipher(false)
		if errors.Is(err, errNoKeyring) {
			return nil, errors.New("this sign-in is encrypted under a key in the OS keyring, which cannot be reached here. Use a session that has it, or sign out and in again")
		} else if err != nil {
			return nil, err
		}
		data, err := aead.Open(nil, nil, r.Sealed, []byte(filepath.Base(c.path())))
		if err != nil || json.Unmarshal(data, g) != nil {
			return nil, errNoKey
		}
	case r.Plain != nil:
		g = r.Plain
	case !r.SignedOut && c.MayImport:
		g = c.imported()
	}
	c.Secrets.Add(g.AccessToken, g.RefreshToken, g.Client.Secret)
	return g, nil
}

// update changes the grant under a lock that all processes share, having read it again.
// The keyring is asked first, so that a token, once spent or issued, can be saved.
func (c *Client) update(ctx context.Context, change func(*record, *grant) error) error {
	aead, err := c.Vault.cipher(true)
	if err != nil && !errors.Is(err, errNoKeyring) {
		return err
	}
	return safefile.Locked(ctx, c.Env, c.path(), func() error {
		r, err := c.readRecord()
		if err != nil {
			return err
		}
		g, err := c.open(r)
		if errors.Is(err, errNoKey) {
			g = &grant{}
		} else if err != nil {
			return err
		}
		before := *g
		outcome := change(&r, g)
		if *g == before {
			return outcome
		}
		if r.Sealed, r.Plain = nil, g; aead != nil {
			data, err := json.Marshal(g)
			if err != nil {
				return err
			}
			r.Sealed, r.Plain = aead.Seal(nil, nil, data, []byte(filepath.Base(c.path()))), nil
		}
		return errors.Join(outcome, safefile.WriteJSON(c.path(), r))
	})
}

// current returns the grant, reading it again only when the file has been replaced.
func (c *Client) current() (*grant, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, _ := os.Stat(c.path())
	unchanged := file == nil && c.file == nil ||
		file != nil && c.file != nil && os.SameFile(file, c.file) && file.ModTime().Equal(c.file.ModTime())
	if c.grant != nil && unchanged {
		return c.grant, nil
	}
	r, err := c.readRecord()
	if err != nil {
		return nil, err
	}
	if c.grant, err = c.open(r); errors.Is(err, errNoKey) {
		c.grant, err = &grant{}, nil
	}
	c.file = file
	return c.grant, err
}

func (c *Client) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grant = nil
}

func (c *Client) rememberChallenge(ctx context.Context, asked challenge) error {
	return safefile.Locked(ctx, c.Env, c.path(), func() error {
		r, err := c.readRecord()
		if asked.Scope = union(r.Challenge.Scope, asked.Scope); err != nil || r.Challenge == asked {
			return err
		}
		r.Challenge = asked
		return safefile.WriteJSON(c.path(), r)
	})
}

// SignOut deletes the tokens and the registration. It needs no keyring.
func (c *Client) SignOut(ctx context.Context) error {
	defer c.forget()
	return safefile.Locked(ctx, c.Env, c.path(), func() error {
		return safefile.WriteJSON(c.path(), record{Version: storeVersion, Server: c.Name, SignedOut: true})
	})
}

// Status is a sign-in as the user may see it.
type Status struct {
	State   string    `json:"state"`             // authenticated, expired or not_authenticated
	Storage string    `json:"storage,omitempty"` // keyring, file or imported
	Path    string    `json:"path,omitempty"`
	Issuer  string    `json:"issuer,omitempty"`
	Scope   string    `json:"scope,omitempty"`
	Expiry  time.Time `json:"expiry,omitzero"`
	Renews  bool      `json:"renews,omitempty"`
}

// Status reports what is stored. It contacts no server.
func (c *Client) Status() (Status, error) {
	r, err := c.readRecord()
	if err != nil {
		return Status{}, err
	}
	g, err := c.open(r)
	if err != nil || g.AccessToken == "" {
		return Status{State: "not_authenticated"}, err
	}
	status := Status{State: "authenticated", Storage: "imported", Issuer: g.Issuer, Scope: g.Scope, Expiry: g.Expiry, Renews: c.canRenew(g)}
	if g.expired() {
		status.State = "expired"
	}
	if r.Sealed != nil {
		status.Storage, status.Path = "keyring", c.path()
	} else if r.Plain != nil {
		status.Storage, status.Path = "file", c.path()
	}
	return status, nil
}
