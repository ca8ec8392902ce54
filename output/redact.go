package output

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// secretKind is one kind of credential that pi-context keeps out of its database, under the label that it uses.
type secretKind struct {
	label   string
	clues   []string // in lower case; a text with none of them is not searched, since regexp is slow
	pattern *regexp.Regexp
}

var secretKinds = sync.OnceValue(func() []secretKind {
	const (
		names  = `passw(?:or)?d|secret|token|api[-_]?key`
		value  = `[\w.:/+=@!-]`
		quote  = `["']?`
		clues  = "passw secret token apikey api_key api-key"
		marker = `[\w\s]*PRIVATE\s+KEY-----`
	)
	kind := func(label, clues, pattern string) secretKind {
		return secretKind{label, strings.Fields(clues), regexp.MustCompile(pattern)}
	}
	return []secretKind{
		kind("AWS Access Key", "akia", `AKIA[\dA-Z]{16}`),
		kind("AWS Temp Access Key", "asia", `ASIA[\dA-Z]{16}`),
		kind("AWS Secret Key", "access_key accesskey", `(?i)(?:aws_)?secret_?access_?key`+quote+`\s*[=:]\s*`+quote+`[\da-z+/=]{40,}`+quote),
		kind("Bearer Token", "bearer", `Bearer\s+[\w.-]{20,}`),
		kind("OpenAI/Anthropic API Key", "sk-", `sk-[\w.-]{20,}`),
		kind("Stripe Live Key", "sk_live_", `sk_live_[[:alnum:]]{20,}`),
		kind("Stripe Test Key", "sk_test_", `sk_test_[[:alnum:]]{20,}`),
		kind("Hetzner Token", "token", `(?:HCLOUD_TOKEN|(?:hcloud_)?token)\s*[=:]\s*`+quote+`[\da-f]{64}\b`),
		kind("Private Key", "-----begin", `(?s)-----BEGIN\s`+marker+`.*?-----END\s`+marker),
		kind("Connection String with Password", "@", `\b[[:alpha:]][[:alnum:].+-]*://[^\s#/:?]+:[^\s#/?@]+@`),
		kind("Generic Password Field", clues, `\b(?:[\dA-Z_]*(?:PASSW(?:OR)?D|SECRET|TOKEN|API_?KEY)|`+names+`)[\t ]*[=:][\t ]*`+quote+value+`{8,}`+quote),
		kind("Generic Secret Phrase", clues, `(?i)\b(?:`+names+`)\s+(?:header|is|seen|value|was)\s+`+quote+value+`{12,}`+quote),
		kind("Tavily API Key", "tvly-", `tvly-[\w-]{20,}`),
		kind("Kagi API Key", ".", `[\w-]{40,}\.[\w-]{40,}`),
		kind("Brave API Key", "bsa", `BSA[\dA-Z]{20,}`),
		kind("Firecrawl API Key", "fc-", `fc-[\da-f]{32}`),
		kind("GitHub Token", "ghp_ gho_ ghu_ ghs_ ghr_", `gh[oprsu]_[[:alnum:]]{36,}`),
		kind("GitHub Fine-grained PAT", "github_pat_", `github_pat_\w{20,}`),
	}
})

var sshLines = sync.OnceValues(func() (scope, setting *regexp.Regexp) {
	return regexp.MustCompile(`(?m)^([\t ]*(Host|Match)[\t ]+)\S.*`), regexp.MustCompile(
		`(?im)^([\t ]*(User|Host(?:Name|KeyAlias)|(?:Identity|Certificate)File|Proxy(?:Jump|Command)|(?:Local|Remote|Dynamic)Forward)[\t ]+)\S.*`)
})

// redact returns a copy of text with each credential cut down to four characters and a label.
func redact(text []byte) []byte {
	if scope, setting := sshLines(); (bytes.Contains(text, []byte("Host")) || bytes.Contains(text, []byte("Match"))) && scope.Match(text) && setting.Match(text) {
		hidden := []byte("${1}[REDACTED:SSH $2]")
		text = scope.ReplaceAll(setting.ReplaceAll(text, hidden), hidden)
	}
	lower := fold(text)
	for _, kind := range secretKinds() {
		if slices.ContainsFunc(kind.clues, func(clue string) bool { return bytes.Contains(lower, []byte(clue)) }) {
			text = kind.pattern.ReplaceAllFunc(text, func(secret []byte) []byte {
				return fmt.Appendf(nil, "%.4s%s[REDACTED:%s]", secret, strings.Repeat("*", min(len(secret)-4, 20)), kind.label)
			})
		}
	}
	return text
}
