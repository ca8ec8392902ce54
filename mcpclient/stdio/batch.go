package stdio

import "strings"

// batchLine quotes a batch file's command line for cmd.exe, whose rules are not those of other programs.
// It is built on every platform, so that it can be tested on any.
func batchLine(path string, args []string) string {
	// Inside quotes cmd.exe still expands %NAME%. An empty substring of %cd% after each percent sign stops that.
	escape := strings.NewReplacer(`%`, `%%cd:~,%`, "\r", " ", "\n", " ")
	words := make([]string, 0, len(args)+1)
	for _, word := range append([]string{path}, args...) {
		parts := strings.Split(escape.Replace(word), `"`)
		for i, part := range parts { // backslashes before a quote are doubled, for the program behind the batch file
			parts[i] = part + part[len(strings.TrimRight(part, `\`)):]
		}
		words = append(words, `"`+strings.Join(parts, `""`)+`"`)
	}
	return strings.Join(words, " ")
}
