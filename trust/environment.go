package trust

import (
	"runtime"
	"strings"

	"pi-mcp/config/environ"
)

// AllowlistVariable names further variables that servers may see.
const AllowlistVariable = "MY_PI_MCP_ENV_ALLOWLIST"

const (
	baseline = "CI COLORTERM FORCE_COLOR HOME LANG LOGNAME NO_COLOR PATH PI_CODING_AGENT_DIR SHELL TEMP TERM TMP TMPDIR USER " +
		"NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NO_PROXY no_proxy "
	windowsEssentials = "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES " +
		"PROGRAMFILES(X86) SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR "
	proxies = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"
)

// Public returns the variables that any server may see: a baseline, and those that the user allowlisted.
func Public(env environ.Env) environ.Vars {
	names := baseline + env.Get(AllowlistVariable) + "," + env.Get("MY_PI_CHILD_ENV_ALLOWLIST")
	public := environ.Vars{}
	if runtime.GOOS == "windows" {
		names = windowsEssentials + names
		public.Set("PYTHONUTF8", "1") // or Python writes its pipes in the console's code page
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		if value, set := env.Lookup(name); set {
			public.Set(name, value)
		}
	}
	for name := range strings.FieldsSeq(proxies) {
		if value, set := env.Lookup(name); set && !strings.Contains(value, "@") { // one with a password needs the allowlist
			public.Set(name, value)
		}
	}
	for name, value := range env.Vars {
		if strings.HasPrefix(name, "LC_") {
			public.Set(name, value)
		}
	}
	return public
}
