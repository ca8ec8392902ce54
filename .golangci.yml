version: "2"
run:
  build-tags: [sqlite_fts5]
linters:
  default: standard
  enable:
    [
      bodyclose,
      copyloopvar,
      errorlint,
      gocritic,
      intrange,
      misspell,
      nilerr,
      revive,
      unconvert,
      unparam,
      usestdlibvars,
      wastedassign,
    ]
  settings:
    errcheck:
      # Only ever deferred on something that was read, or is being discarded.
      exclude-functions:
        [
          "(io.Closer).Close",
          "(net.Conn).Close",
          "(net.Listener).Close",
          "(*os.File).Close",
          "(*database/sql.Rows).Close",
          "(*database/sql.DB).Close",
          "(*github.com/gofrs/flock.Flock).Close",
          os.RemoveAll,
        ]
    staticcheck:
      # Errors are read by people and models, and most end in a sentence with the next step.
      checks: [all, -ST1005, -QF1001, -QF1008]
      dot-import-whitelist: [pi-mcp/integration_test/harness]
  exclusions:
    rules:
      - linters: [revive]
        text: "^error-strings"
      - linters: [revive]
        path: ^integration_test/
        text: "^dot-imports"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [pi-mcp]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
