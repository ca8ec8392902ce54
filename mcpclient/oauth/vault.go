package oauth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/zalando/go-keyring"
	"golang.org/x/sync/singleflight"

	"pi-mcp/config/environ"
	"pi-mcp/config/safefile"
)

const (
	keyringService = "pi-mcp"
	keyringAccount = "token-key"
	keyringTimeout = 4 * time.Second
)

var (
	errNoKeyring = errors.New("this machine has no OS keyring")
	errNoKey     = errors.New("the OS keyring no longer holds the key to this sign-in")
)

// Vault holds the one key that all tokens are encrypted under. A keyring entry is too small for the tokens themselves.
type Vault struct {
	env    environ.Env
	asking singleflight.Group
	mu     sync.Mutex
	aead   cipher.AEAD
}

// NewVault returns a vault that asks the keyring only when a key is first needed.
func NewVault(env environ.Env) *Vault { return &Vault{env: env} }

func (v *Vault) cipher(create bool) (cipher.AEAD, error) {
	v.mu.Lock()
	aead := v.aead
	v.mu.Unlock()
	if aead != nil {
		return aead, nil
	}
	// The keyring cannot be interrupted. A question that outlasts us goes on, and its answer serves the next call.
	select {
	case answer := <-v.asking.DoChan(fmt.Sprint(create), func() (any, error) { return v.fetch(create) }):
		aead, _ = answer.Val.(cipher.AEAD)
		return aead, answer.Err
	case <-time.After(keyringTimeout):
		return nil, errors.New("the OS keyring does not answer. Unlock it and try again; stored sign-ins are untouched")
	}
}

func (v *Vault) fetch(create bool) (cipher.AEAD, error) {
	if !v.mayHaveKeyring() {
		return nil, errNoKeyring
	}
	encoded, err := keyring.Get(keyringService, keyringAccount)
	if errors.Is(err, keyring.ErrNotFound) && create {
		encoded, err = v.create()
	}
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return nil, errNoKey
	case err != nil && isAbsent(err):
		return nil, errNoKeyring
	case err != nil:
		return nil, fmt.Errorf("the OS keyring is locked or failing (%w). Unlock it and try again; stored sign-ins are untouched", err)
	}
	key, _ := hex.DecodeString(encoded)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("the OS keyring's %q entry is damaged. Delete it and sign in again", keyringService)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.aead, err = cipher.NewGCMWithRandomNonce(block)
	return v.aead, err
}

func (v *Vault) create() (encoded string, err error) {
	err = safefile.Locked(context.Background(), v.env, v.env.AgentPath(tokenDir, "key"), func() error {
		if encoded, err = keyring.Get(keyringService, keyringAccount); !errors.Is(err, keyring.ErrNotFound) {
			return err // another process was first
		}
		key := make([]byte, 32)
		_, _ = rand.Read(key) // never fails
		encoded = hex.EncodeToString(key)
		return keyring.Set(keyringService, keyringAccount, encoded)
	})
	return encoded, err
}

// mayHaveKeyring keeps the D-Bus library from launching a bus of its own, which would outlive us.
func (v *Vault) mayHaveKeyring() bool {
	if runtime.GOOS != "linux" || v.env.Get("DBUS_SESSION_BUS_ADDRESS") != "" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

func isAbsent(err error) bool {
	return errors.Is(err, keyring.ErrUnsupportedPlatform) || errors.Is(err, os.ErrNotExist) ||
		strings.Contains(err.Error(), "was not provided by any .service files") || strings.Contains(err.Error(), "not activatable")
}
