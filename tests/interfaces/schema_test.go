package interfaces_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// schema is a JSON schema or a CRD's, without its descriptions.
type schema struct {
	// Children are the schemas of its fields, as ".name", of its items, as "[]", and of a map's values, as ".*".
	Children map[string]schema
	// Keywords are all others.
	Keywords map[string]json.RawMessage
}

func (s *schema) UnmarshalJSON(data []byte) error {
	var nested struct {
		Properties map[string]schema
		Items      *schema
	}
	if err := json.Unmarshal(data, &s.Keywords); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &nested); err != nil {
		return err
	}
	s.Children = map[string]schema{}
	for name, child := range nested.Properties {
		s.Children["."+name] = child
	}
	if nested.Items != nil {
		s.Children["[]"] = *nested.Items
	}
	if values := new(schema); json.Unmarshal(s.Keywords["additionalProperties"], values) == nil {
		s.Children[".*"] = *values
		delete(s.Keywords, "additionalProperties")
	}
	for _, keyword := range []string{"properties", "items", "description", "title"} {
		delete(s.Keywords, keyword)
	}
	return nil
}

func (s schema) MarshalJSON() ([]byte, error) {
	keywords, properties := maps.Clone(s.Keywords), map[string]schema{}
	for name, child := range s.Children {
		if keyword := map[string]string{"[]": "items", ".*": "additionalProperties"}[name]; keyword != "" {
			keywords[keyword], _ = json.Marshal(child) // it has been decoded before
		} else {
			properties[name[1:]] = child
		}
	}
	if len(properties) > 0 {
		keywords["properties"], _ = json.Marshal(properties)
	}
	return json.Marshal(keywords)
}

// tightenings lists what may refuse or change an object that old took. It errs towards listing.
func tightenings(path string, old, now schema) (changes []string) {
	for name, child := range old.Children {
		if kept, ok := now.Children[name]; ok {
			changes = append(changes, tightenings(path+name, child, kept)...)
		} else {
			changes = append(changes, path+name+" is gone")
		}
	}
	for keyword, value := range now.Keywords {
		for _, change := range compareKeyword(keyword, old.Keywords[keyword], value) {
			changes = append(changes, path+" "+change)
		}
	}
	for _, keyword := range []string{"default", "nullable", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"} {
		if old.Keywords[keyword] != nil && now.Keywords[keyword] == nil {
			changes = append(changes, path+" has lost its "+keyword)
		}
	}
	return changes
}

func compareKeyword(keyword string, old, now json.RawMessage) (changes []string) {
	before, _ := strconv.ParseFloat(string(old), 64)
	after, _ := strconv.ParseFloat(string(now), 64)
	switch {
	case keyword == "required":
		return missing("newly requires ", listOf(now), listOf(old))
	case keyword == "x-kubernetes-validations":
		return missing("has the new rule ", rulesOf(now), rulesOf(old))
	case old == nil:
	case keyword == "enum" || keyword == "type":
		return missing("no longer takes ", listOf(old), listOf(now))
	case strings.HasPrefix(keyword, "max") && after >= before, strings.HasPrefix(keyword, "min") && after <= before:
		return nil
	case compact(old) == compact(now):
		return nil
	}
	return []string{fmt.Sprintf("has the new %s %s", keyword, compact(now))}
}

func missing(prefix string, wanted, have []string) (changes []string) {
	for _, item := range wanted {
		if !slices.Contains(have, item) {
			changes = append(changes, prefix+item)
		}
	}
	return changes
}

func compact(value json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // it has been decoded before
	return out.String()
}

// listOf takes a single value for a list of one.
func listOf(value json.RawMessage) (items []string) {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil && value != nil {
		list = []json.RawMessage{value}
	}
	for _, item := range list {
		items = append(items, compact(item))
	}
	return items
}

func rulesOf(value json.RawMessage) (rules []string) {
	var list []struct{ Rule string }
	_ = json.Unmarshal(value, &list) // a schema may have none
	for _, item := range list {
		rules = append(rules, item.Rule)
	}
	return rules
}

func TestATighteningIsFoundAndALooseningIsNot(t *testing.T) {
	t.Parallel()
	const released = `{"type": "object", "required": ["a"], "properties": {
		"a": {"type": "string", "enum": ["x", "y"], "maxLength": 9, "default": "x"},
		"b": {"type": "array", "items": {"type": "integer", "minimum": 1}, "x-kubernetes-validations": [{"rule": "r"}]}}}`
	for edit, want := range map[[2]string]string{
		{`"b":`, `"c":`}:                      ".b is gone",
		{`["a"]`, `["a", "b"]`}:               ` newly requires "b"`,
		{`, "y"`, ``}:                         `.a no longer takes "y"`,
		{`9`, `8`}:                            ".a has the new maxLength 8",
		{`9`, `9, "pattern": "x"`}:            `.a has the new pattern "x"`,
		{`"default": "x"`, `"default": "y"`}:  `.a has the new default "y"`,
		{`, "default": "x"`, ``}:              ".a has lost its default",
		{`"minimum": 1`, `"minimum": 2`}:      ".b[] has the new minimum 2",
		{`"integer"`, `"string"`}:             `.b[] no longer takes "integer"`,
		{`"r"`, `"s"`}:                        ".b has the new rule s",
		{`9`, `10`}:                           "",
		{`"y"`, `"y", "z"`}:                   "",
		{`["a"]`, `[]`}:                       "",
		{`"integer"`, `["integer", "null"]`}:  "",
		{`"b":`, `"c": {"maximum": 1}, "b":`}: "",
	} {
		var old, now schema
		require.NoError(t, json.Unmarshal([]byte(released), &old))
		require.NoError(t, json.Unmarshal([]byte(strings.Replace(released, edit[0], edit[1], 1)), &now))
		assert.Equal(t, want, strings.Join(tightenings("", old, now), "\n"), edit)
	}
}
