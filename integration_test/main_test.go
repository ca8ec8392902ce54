// Package integration_test runs the built binary, the real Pi and real servers. Run it with scripts/test.
package integration_test

import (
	"flag"
	"os"
	"testing"

	. "pi-mcp/integration_test/harness"
)

var update = flag.Bool("update", false, "record the transcripts again")

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// world makes a world for a test that runs beside the others.
func world(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	return New(t)
}

// each runs a test once for each named case.
func each[Case any](t *testing.T, cases map[string]Case, test func(*World, Case)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(world(t), c) })
	}
}

func referenceServers(w *World) J {
	return J{
		"everything": J{"command": NodeBin("mcp-server-everything")},
		"files":      J{"command": NodeBin("mcp-server-filesystem"), "args": []string{w.Project}},
		"memory":     J{"command": NodeBin("mcp-server-memory"), "env": J{"MEMORY_FILE_PATH": w.Dir + "/memory.jsonl"}},
	}
}
