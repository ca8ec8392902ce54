package catalog

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// schema is one node of a JSON Schema, with its keywords at hand. They are few, so a list is quicker than a map.
type schema struct {
	gjson.Result
	members []member
}

type member struct{ key, raw string }

func readSchema(node gjson.Result) schema {
	s := schema{Result: node}
	if node.IsObject() {
		s.members = make([]member, 0, 4)
		for key, value := range node.ForEach {
			s.members = append(s.members, member{key.Str, value.Raw})
		}
	}
	return s
}

// get returns a keyword's value. Of twins the last one counts, as in JSON.parse.
func (s schema) get(keyword string) gjson.Result {
	for _, m := range slices.Backward(s.members) {
		if m.key == keyword {
			return gjson.Parse(m.raw)
		}
	}
	return gjson.Result{}
}

func (s schema) has(keyword string) bool { return s.get(keyword).Exists() }

func (s schema) texts(keyword string) []string {
	var texts []string
	for _, item := range s.get(keyword).Array() {
		texts = append(texts, item.Str)
	}
	return texts
}

func setOf(list gjson.Result) map[string]bool {
	names := map[string]bool{}
	for _, name := range list.Array() {
		names[name.Str] = true
	}
	return names
}

// document is a whole schema. It reads each object on the way to a reference only once.
type document struct {
	root    gjson.Result
	indexed map[string]map[string]gjson.Result // by pointer
}

func newDocument(schema string) document {
	return document{gjson.Parse(schema), map[string]map[string]gjson.Result{}}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a local reference. No other kind is ever fetched.
func (d document) resolve(reference string) gjson.Result {
	if reference == "#" {
		return d.root
	} else if !strings.HasPrefix(reference, "#/") {
		return gjson.Result{}
	}
	node, pointer := d.root, ""
	for step := range strings.SplitSeq(reference[len("#/"):], "/") {
		if node.Type != gjson.JSON {
			return gjson.Result{}
		}
		children := d.indexed[pointer]
		if children == nil {
			children = map[string]gjson.Result{}
			for key, child := range node.ForEach {
				children[key.String()] = child
			}
			d.indexed[pointer] = children
		}
		node, pointer = children[step], pointer+"/"+step
		if decoded, err := url.PathUnescape(step); !node.Exists() && err == nil {
			node = children[pointerEscapes.Replace(decoded)]
		}
	}
	return node
}
