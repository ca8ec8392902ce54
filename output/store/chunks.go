package store

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"pi-mcp/output/plain"
)

const chunkSize = 4096

// Chunks splits a text into pieces that join to exactly that text, cut at a break where there is a late one.
func Chunks(text io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 256<<10), 256<<10)
	scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if len(data) <= chunkSize {
			if atEnd && len(data) > 0 {
				return len(data), data, nil
			}
			return 0, nil, nil
		}
		const earliest = chunkSize * 6 / 10
		end := max(plain.Boundary(data, chunkSize), earliest)
		for _, separator := range []string{"\n\n", "\n", " ", "\t", ","} {
			if at := bytes.LastIndex(data[earliest:end], []byte(separator)); at >= 0 {
				end = earliest + at + len(separator)
				break
			}
		}
		return end, data[:end], nil
	})
	return scanner
}

// ChunkID returns the id of a source's nth chunk, counted from 1.
func ChunkID(source string, ordinal int) string { return fmt.Sprintf("%s_%04d", source, ordinal) }

func title(chunk string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(chunk), "\n")
	return fmt.Sprintf("%.120s", strings.TrimSpace(line))
}
