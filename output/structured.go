package output

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/tidwall/pretty"

	"pi-mcp/mcpclient/rawjson"
)

// echo finds out whether structuredContent only repeats the content, so that the model does not read it twice.
type echo struct {
	forms   []rawjson.Value // the structured part, and what it wraps
	settled bool
}

// newEcho makes the comparisons that need the content's bytes as they were sent.
func newEcho(structured, content rawjson.Value) echo {
	e := echo{forms: []rawjson.Value{structured}}
	if structured.IsObject() && structured.Len == 1 {
		// SDKs wrap what is no object as {"result": …} or the like. Any other key says something.
		wrapper, _ := rawjson.Parse(structured.Raw, rawjson.TopLevel) // it has parsed before
		if inner := wrapper.Items[0]; slices.Contains([]string{"result", "content", "text", "value"}, inner.Key) {
			e.forms = append(e.forms, inner)
		}
	}
	for _, form := range e.forms {
		sameText := func(item rawjson.Value) bool { return bytes.Equal(item.Get("text").Raw, form.Raw) }
		e.settled = e.settled || form.Exists() && (slices.ContainsFunc(content.Items, sameText) || sameJSON(content.Raw, form.Raw))
	}
	return e
}

func (e echo) repeats(blocks []Block) bool {
	return e.settled || slices.ContainsFunc(e.forms, func(form rawjson.Value) bool {
		return slices.ContainsFunc(blocks, func(block Block) bool { return sameJSON(bytes.TrimSpace(block.Text), form.Raw) })
	})
}

// sameJSON tries the cheap comparisons first. Numbers are compared by their spelling, so none is rounded.
func sameJSON(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 || a[0] != b[0] {
		return false
	}
	if bytes.Equal(a, b) {
		return true
	}
	if _, err := rawjson.Parse(a, func(*rawjson.Value, int) bool { return false }); err != nil {
		return false
	}
	a, b = pretty.Ugly(a), pretty.Ugly(b)
	// An escape is at most six times its character, so a greater difference in size is one in content.
	if bytes.Equal(a, b) || len(a) > 6*len(b) || len(b) > 6*len(a) {
		return bytes.Equal(a, b)
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // both sides have been validated
	return value
}
