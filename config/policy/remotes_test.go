package policy

import "testing"

func TestRemoteSpellings(t *testing.T) {
	for want, remotes := range map[string][]string{
		"acme/app": {
			"git@github.com:acme/app.git", "https://github.com/acme/app", "ssh://git@github.com/acme/app.git", "https://me:token@github.com/acme/app.git/",
			"http://www.github.com/acme/app", "git://GitHub.com/acme/app", "ssh://git@ssh.github.com:443/acme/app", "git@github.com-work:acme/app", "github-work:acme/app",
		},
		"": {"https://github.com.evil.test/acme/app", "git@github.com-x.evil.test:acme/app", "https://github-work/acme/app", "https://gitlab.com/acme/app", "/srv/github.com/acme/app"},
	} {
		for _, remote := range remotes {
			if got := githubRepo(remote); got != want {
				t.Errorf("%s gives %q", remote, got)
			}
		}
	}
}
