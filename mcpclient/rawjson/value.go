package rawjson

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// Value is a part of a parsed message. The zero Value stands for an absent one.
type Value struct {
	Key   string  // its name, in an object
	Raw   []byte  // its bytes, as they were sent
	Items []Value // the children that were kept
	Len   int     // the number of children, kept or not
}

// Get returns the kept member with that name.
func (v Value) Get(key string) Value {
	for _, item := range v.Items {
		if item.Key == key {
			return item
		}
	}
	return Value{}
}

// Exists reports whether the value is present and not null.
func (v Value) Exists() bool { return len(v.Raw) > 0 && v.Raw[0] != 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.startsWith('{') }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.startsWith('[') }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.startsWith('"') }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.startsWith('t') }

func (v Value) startsWith(c byte) bool { return len(v.Raw) > 0 && v.Raw[0] == c }

// String returns a string's text, "" for an absent value, and the JSON of any other.
func (v Value) String() string {
	switch {
	case !v.Exists():
		return ""
	case v.IsString() && bytes.IndexByte(v.Raw, '\\') < 0:
		return string(v.Raw[1 : len(v.Raw)-1])
	}
	return string(Value{Raw: bytes.Clone(v.Raw)}.TakeText())
}

// TakeText is String without a copy: it decodes in place, so Raw of v and of its ancestors is spent.
func (v Value) TakeText() []byte {
	if !v.IsString() {
		return v.Raw
	}
	text := v.Raw[1 : len(v.Raw)-1]
	read := bytes.IndexByte(text, '\\')
	if read < 0 {
		return text
	}
	written := read
	for read < len(text) {
		if c := simpleEscapes[text[read+1]]; c != 0 {
			text[written] = c
			written, read = written+1, read+2
		} else {
			r := unicodeEscape(text[read:])
			read += 6
			if pair := utf16.DecodeRune(r, unicodeEscape(text[read:])); pair != utf8.RuneError {
				r, read = pair, read+6
			}
			written += utf8.EncodeRune(text[written:], r)
		}
		end := nextSpecial(text, read)
		written += copy(text[written:], text[read:end])
		read = end
	}
	return text[:written]
}

var simpleEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unicodeEscape decodes a leading \uXXXX, or returns -1.
func unicodeEscape(data []byte) rune {
	var unit [2]byte
	if len(data) < 6 || data[0] != '\\' || data[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], data[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
