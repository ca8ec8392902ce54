package plain

import (
	"bytes"
	"encoding/json"
)

// Encode returns a value as JSON that people can read, with <, > and & as they are. It ends in a line break.
func Encode(value any, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
