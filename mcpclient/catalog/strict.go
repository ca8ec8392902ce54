package catalog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Eligible is the StrictReason of a tool that may use a provider's constrained sampling.
const Eligible = "eligible"

var (
	strictKeywords = strings.Fields("type properties required additionalProperties items description title enum const")
	jsonTypes      = strings.Fields("object array string number integer boolean null")
)

// StrictReason returns Eligible, or a code for why not. Under strict sampling Pi rewrites a loose schema,
// so only one that it would leave alone is eligible. A code never holds any of the schema.
func (t *Tool) StrictReason() string {
	root := gjson.Parse(t.original)
	if root.Get("type").Str != "object" {
		return "root-not-object"
	}
	return strictReason(root)
}

func strictReason(value gjson.Result) string {
	node := readSchema(value)
	for _, keyword := range node.order {
		if keyword == "default" {
			return "default-value"
		} else if !slices.Contains(strictKeywords, keyword) {
			return "unsupported-keyword"
		}
	}
	switch kind := node.keywords["type"]; {
	case kind.IsArray():
		return "union-type"
	case !slices.Contains(jsonTypes, kind.Str):
		return "invalid-schema"
	case node.has("additionalProperties") && node.keywords["additionalProperties"].Raw != "false":
		return "unsupported-keyword"
	case kind.Str == "array":
		return strictReason(node.keywords["items"])
	case kind.Str == "object":
		return strictObjectReason(node)
	}
	return Eligible
}

func strictObjectReason(node schema) string {
	properties, required := readSchema(node.keywords["properties"]), node.texts("required")
	switch {
	case !properties.IsObject(), node.has("required") && !node.keywords["required"].IsArray(),
		slices.ContainsFunc(required, func(name string) bool { return !properties.has(name) }):
		return "invalid-schema"
	case slices.ContainsFunc(properties.order, func(name string) bool { return !slices.Contains(required, name) }):
		return "optional-properties"
	}
	for _, name := range properties.order {
		if reason := strictReason(properties.keywords[name]); reason != Eligible {
			return reason
		}
	}
	if !node.has("additionalProperties") {
		return "open-object"
	}
	return Eligible
}
