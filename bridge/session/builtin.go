package session

import (
	"os"

	"pi-mcp/bridge/protocol"
	"pi-mcp/config"
	"pi-mcp/config/safefile"
)

// offerToSilenceBuiltIn asks, once ever, to add the setting that stops Pi's warning about its replaced MCP support.
func (s *Session) offerToSilenceBuiltIn() {
	marker := s.Env.AgentPath("mcp-builtin-offered")
	if _, err := os.Stat(marker); s.start.Mode != "tui" || err == nil || !config.WarnsOfBuiltIn(s.Env, s.start.Root) {
		return
	}
	answer, _ := s.Ask(s.life, protocol.Question{
		Title: "pi-mcp replaces Pi's built-in MCP support, and Pi warns of that at each start.\n" +
			"Switch the built-in off in Pi's settings? /mcp builtin on undoes it.",
		Options: []string{"No", "Yes"},
	})
	if s.life.Err() != nil {
		return
	}
	err := safefile.Write(marker, nil)
	if answer == "Yes" {
		err = config.SetBuiltIn(s.life, s.Env, false)
	}
	if err != nil {
		s.Notice("warning", "MCP: "+err.Error())
	}
}
