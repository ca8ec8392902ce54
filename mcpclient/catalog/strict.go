package catalog

import (
	"maps"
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
	for _, m := range node.members {
		if m.key == "default" {
			return "default-value"
		} else if !slices.Contains(strictKeywords, m.key) {
			return "unsupported-keyword"
		}
	}
	switch kind := node.get("type"); {
	case kind.IsArray():
		return "union-type"
	case !slices.Contains(jsonTypes, kind.Str):
		return "invalid-schema"
	case node.has("additionalProperties") && node.get("additionalProperties").Raw != "false":
		return "unsupported-keyword"
	case kind.Str == "array":
		return strictReason(node.get("items"))
	case kind.Str == "object":
		return strictObjectReason(node)
	}
	return Eligible
}

func strictObjectReason(node schema) string {
	properties, required := readSchema(node.get("properties")), setOf(node.get("required"))
	undescribed := maps.Clone(required)
	for _, property := range properties.members {
		delete(undescribed, property.key)
	}
	switch {
	case !properties.IsObject(), node.has("required") && !node.get("required").IsArray(), len(undescribed) > 0:
		return "invalid-schema"
	case slices.ContainsFunc(properties.members, func(property member) bool { return !required[property.key] }):
		return "optional-properties"
	}
	for _, property := range properties.members {
		if reason := strictReason(gjson.Parse(property.raw)); reason != Eligible {
			return reason
		}
	}
	if !node.has("additionalProperties") {
		return "open-object"
	}
	return Eligible
}
