package session

import (
	"context"
	"errors"
	"fmt"
	"os"

	"pi-mcp/bridge/protocol"
	"pi-mcp/config"
	"pi-mcp/config/policy"
	"pi-mcp/trust"
)

// The safe choice is first: a person who is typing when the prompt appears may press Enter on it.
var consentOptions = []string{"Skip", "Allow once (no secrets, no server descriptions)", "Trust until the file changes"}

// ProjectFiles returns the project's files, admitted or not.
func (s *Session) ProjectFiles() []*config.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config.project
}

// Consent applies a decision to exactly the bytes of these files. For trust.Undecided it asks the user.
func (s *Session) Consent(ctx context.Context, files []*config.File, decision trust.Decision) (trust.Decision, error) {
	if decision == trust.Undecided {
		answer, _ := s.Ask(ctx, protocol.Question{
			Title:   "This project defines MCP servers, which run with your permissions.\n\n" + trust.Describe(s.Env, files),
			Options: consentOptions,
		})
		decision = map[string]trust.Decision{consentOptions[1]: trust.AllowOnce, consentOptions[2]: trust.Trusted}[answer]
		if decision == trust.Undecided {
			decision = trust.Skip
		}
	}
	var err error
	for _, file := range files {
		if decision == trust.Trusted {
			err = errors.Join(err, trust.Remember(ctx, s.Env, file.Path, file.Bytes))
		}
		s.change(func() { s.choices[choiceKey(file.Path, file.Bytes)] = decision })
	}
	s.Reload(ctx)
	if err != nil {
		return decision, fmt.Errorf("the trust holds for this session only: %w", err)
	}
	return decision, nil
}

// Edit changes a config file and applies the outcome. A project's file keeps the consent that it had.
func (s *Session) Edit(ctx context.Context, source config.Source, change func(*config.Document) error) error {
	defer s.Reload(ctx)
	if source.Scope == config.Extension {
		s.mu.Lock()
		defer s.mu.Unlock()
		return change(s.flags)
	}
	if source.Scope == config.Project {
		if err := s.checkProjectEdit(source.Path); err != nil {
			return err
		}
	}
	return config.Edit(ctx, s.Env, source.Path, change, func(before, after []byte) error {
		if source.Scope != config.Project {
			return nil
		}
		s.change(func() {
			if choice, chosen := s.choices[choiceKey(source.Path, before)]; chosen {
				s.choices[choiceKey(source.Path, after)] = choice
			}
		})
		return trust.CarryOver(ctx, s.Env, source.Path, before, after)
	})
}

// checkProjectEdit also keeps a file that we create, and so trust, from admitting a policy that has had no consent.
func (s *Session) checkProjectEdit(path string) error {
	s.mu.Lock()
	noneAdmitted := len(s.config.project) == len(s.config.withheld)
	s.mu.Unlock()
	if _, err := os.Stat(policy.ProjectPath(s.Env)); err == nil && noneAdmitted && !s.IsWithheld(path) {
		return errors.New("this project has a .pi/mcp-policy.json that is not trusted. Review the project with the trust command first")
	}
	return trust.CheckWritable(s.Env, path)
}

// IsWithheld reports whether a project's file exists but was not admitted.
func (s *Session) IsWithheld(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.config.withheld {
		if file.Path == path {
			return true
		}
	}
	return false
}
