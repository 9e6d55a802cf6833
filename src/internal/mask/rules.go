// Package mask replaces the values of a backup on their way into a copy. It knows no engine: one describes its tables,
// gets a Plan for them, and applies that to rows in its own format.
package mask

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Function is what becomes of a column's values.
type Function string

// The functions. Each leaves NULL as it is.
const (
	Keep     Function = "keep"
	Null     Function = "null"
	Constant Function = "constant"
	Hash     Function = "hash"
	Email    Function = "email"
	Name     Function = "name"
	Phone    Function = "phone"
	Date     Function = "date"
	// Empty is for a whole table.
	Empty Function = "empty"
)

var functions = []Function{Keep, Null, Constant, Hash, Email, Name, Phone, Date, Empty}

// MaxRules bounds the time that matching takes.
const MaxRules = 20_000

// Rule gives a function to the columns that fit a pattern. The JSON names are part of the contract between the
// operator and its Jobs.
type Rule struct {
	Match string   `json:"match"`
	With  Function `json:"with"`
	// Value is for Constant.
	Value *string `json:"value,omitempty"`
}

// Check refuses rules that could never be applied. haveKey says whether a key will be given.
func Check(rules []Rule, haveKey bool) error {
	_, err := compile(rules, haveKey)
	return err
}

type compiledRule struct {
	Rule
	pattern pattern
	used    bool
}

func compile(rules []Rule, haveKey bool) ([]compiledRule, error) {
	if len(rules) > MaxRules {
		return nil, fault.Errorf(fault.InvalidInput, "there are %d masking rules, and the limit is %d", len(rules), MaxRules)
	}
	compiled := make([]compiledRule, len(rules))
	for i, rule := range rules {
		p, err := parsePattern(rule.Match)
		if err == nil {
			err = rule.check(p, haveKey)
		}
		if err != nil {
			return nil, fault.Errorf(fault.InvalidInput, "masking rule %d (%.100q): %w", i+1, rule.Match, err)
		}
		compiled[i] = compiledRule{Rule: rule, pattern: p}
	}
	return compiled, nil
}

func (r Rule) check(p pattern, haveKey bool) error {
	switch {
	case !slices.Contains(functions, r.With):
		names := seq.Map(functions, func(f Function) string { return string(f) })
		return fmt.Errorf("with is %.40q, and must be one of %s", r.With, strings.Join(names, ", "))
	case r.With == Keep && p[len(p)-1].wildcard != nil:
		return errors.New("keep takes no wildcard in the column's name, as that would also keep a column that is added later")
	case r.With == Constant && r.Value == nil:
		return errors.New("constant needs a value")
	case r.With != Constant && r.Value != nil:
		return fmt.Errorf("only constant takes a value, and this is %s", r.With)
	case !haveKey && replacers[r.With] != nil:
		return fmt.Errorf("%s needs a masking key, and none was given", r.With)
	}
	return nil
}

// rulesFile has nodes where YAML would take null or 007 for something other than text.
type rulesFile struct {
	Columns []fileRule `yaml:"columns"`
}

type fileRule struct {
	Match string    `yaml:"match"`
	With  yaml.Node `yaml:"with"`
	Value yaml.Node `yaml:"value"`
}

// ParseRules reads a YAML file whose key columns lists the rules.
func ParseRules(text string) ([]Rule, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	var file, second rulesFile
	if err := decoder.Decode(&file); err != nil {
		return nil, errMalformed(err)
	}
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) || len(second.Columns) > 0 {
		return nil, errMalformed(errors.New("it has more than one document"))
	}
	rules := make([]Rule, len(file.Columns))
	for i, r := range file.Columns {
		with, value := resolved(&r.With), resolved(&r.Value)
		rules[i] = Rule{Match: r.Match, With: Function(strings.ToLower(with.Value))}
		if value.Kind == yaml.ScalarNode {
			rules[i].Value = &value.Value
		} else if !value.IsZero() {
			return nil, errMalformed(fmt.Errorf("line %d: value must be text, so put it in quotes", value.Line))
		}
	}
	return rules, nil
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

func errMalformed(cause error) error {
	text := strings.Join(strings.Fields(cause.Error()), " ")
	if errors.Is(cause, io.EOF) {
		text = "it is empty"
	}
	text = strings.NewReplacer(" in type mask.rulesFile", "", " in type mask.fileRule", "", "yaml: ", "").Replace(text)
	return fault.Errorf(fault.InvalidInput, "the masking rules must be YAML with a list named columns, of match, with and value: %.400s", text)
}
