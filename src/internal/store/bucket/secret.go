package bucket

import (
	"maps"
	"slices"
	"strings"
)

// Secret is a Secret's keys and values.
type Secret map[string]string

// WithoutSeparators removes the characters in which the usual spellings of one name differ.
var WithoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "").Replace

// Find returns the trimmed value of the first of names that has one. Case and separators do not
// matter, so that ACCESS_KEY_ID finds accessKeyId and access-key-id.
func (s Secret) Find(names ...string) string {
	keys := slices.Sorted(maps.Keys(s))
	for _, name := range names {
		for _, key := range keys {
			value := strings.TrimSpace(s[key])
			if value != "" && strings.EqualFold(WithoutSeparators(key), WithoutSeparators(name)) {
				return value
			}
		}
	}
	return ""
}

// KeyNames lists the Secret's keys for a message, which must show no value.
func (s Secret) KeyNames() string {
	if len(s) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(s)), ", ")
}
