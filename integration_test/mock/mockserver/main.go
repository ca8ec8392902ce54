// Command mockserver serves the mock on stdio. Its first argument, if it is JSON, is its mock.Options.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"strings"

	"pi-mcp/integration_test/mock"
)

func main() {
	var options mock.Options
	read := func(data []byte) {
		if err := json.Unmarshal(data, &options); err != nil {
			log.Fatal(err)
		}
	}
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "{") {
		read([]byte(os.Args[1]))
	}
	if data, err := os.ReadFile(options.Settings); err == nil {
		read(data)
	}
	if !options.Listen {
		mock.New(options).ServeStdio()
		return
	}
	server := httptest.NewServer(mock.NewHTTP(options))
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
