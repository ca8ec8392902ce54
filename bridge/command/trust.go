package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pi-mcp/config"
	"pi-mcp/trust"
)

func (r *run) trust() *cobra.Command {
	return verb("trust [revoke]", "Review this project's servers, and trust them or withdraw trust", func(args []string) error {
		s := r.session()
		s.Reload(r.ctx)
		files := slices.Clone(s.ProjectFiles())
		switch {
		case len(args) > 0 && args[0] != "revoke":
			return fmt.Errorf("usage: %s", r.spell("trust [revoke]"))
		case len(files) == 0:
			return errors.New("this project has no mcp.json, .mcp.json or .pi/mcp.json")
		case len(args) > 0:
			return r.revoke(files)
		}
		for _, file := range files {
			if !file.Readable() {
				return fmt.Errorf("a file that cannot be read cannot be trusted. See %s", r.spell("list"))
			}
		}
		files = slices.DeleteFunc(files, func(file *config.File) bool { return trust.IsTrusted(s.Env, file.Path, file.Bytes) })
		if len(files) == 0 {
			r.say("This project is trusted. %s withdraws that.", r.spell("trust revoke"))
			return nil
		}
		return r.consent(files)
	}, oneOf("revoke"))
}

func (r *run) consent(files []*config.File) error {
	s, decision := r.session(), trust.Undecided
	// Allowing once would end with this process, so the shell offers only trust.
	if r.yes || r.terminal != nil || !s.HasUI() {
		if r.yes {
			r.say("%s", trust.Describe(s.Env, files))
		}
		if err := r.confirm(trust.Describe(s.Env, files) + "\nTrust this, until it changes?"); err != nil {
			return err
		}
		decision = trust.Trusted
	}
	decision, err := s.Consent(r.ctx, files, decision)
	switch {
	case decision != trust.Skip && s.IsWithheld(files[0].Path):
		r.say("The project's servers stay off all the same: its file has changed again, or %s or --no-approve skips it.", trust.Variable)
	case decision == trust.Trusted:
		r.say("Trusted, until it changes.")
	case decision == trust.AllowOnce:
		r.say("Allowed for this session.")
	default:
		r.say("Skipped.")
	}
	return err
}

func (r *run) revoke(files []*config.File) error {
	for _, file := range files {
		if err := trust.Revoke(r.ctx, r.session().Env, file.Path); err != nil {
			return err
		}
	}
	r.say("This project is no longer trusted.")
	_, err := r.session().Consent(r.ctx, files, trust.Skip)
	return err
}
