package mask

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Masker plans the masking of databases. It remembers which of its rules have matched.
type Masker struct {
	rules []compiledRule
	key   *key
	// digest differs between maskers that give different results, and tells nothing of the key.
	digest string
}

// New returns a Masker. secret may be empty if no rule needs a key. White space around it is no part of it.
func New(rules []Rule, secret string) (*Masker, error) {
	secret = strings.TrimSpace(secret)
	compiled, err := compile(rules, secret != "")
	if err != nil {
		return nil, err
	}
	k := newKey(secret)
	encoded, err := json.Marshal(rules)
	return &Masker{compiled, k, fmt.Sprintf("%x", sha256.Sum256(append(encoded, k.derive("digest")...)))}, err
}

// Unused returns the patterns of the rules that no column has been given to.
func (m *Masker) Unused() []string {
	return seq.Map(seq.Filter(m.rules, func(r compiledRule) bool { return !r.used }), func(r compiledRule) string { return r.Match })
}

// Plan says what becomes of each table of a database.
type Plan struct {
	// Digest is the same for plans from the same rules and key.
	Digest string
	tables map[TableName]TablePlan
}

// TablePlan says what becomes of one table.
type TablePlan struct {
	// Empty says that none of its rows are copied.
	Empty bool
	// Columns has those that are not kept, by their names.
	Columns map[string]*Treatment
}

// For returns a table's plan. One that was not described is left empty.
func (p *Plan) For(schema, name string) TablePlan {
	if t, planned := p.tables[TableName{schema, name}]; planned {
		return t
	}
	return TablePlan{Empty: true}
}

// Treatment is what becomes of one column.
type Treatment struct {
	Column
	With Function
	// Value is for Constant.
	Value string

	key *key
	// width and foldCase are shared by all the columns that foreign keys join this one to.
	width    int
	foldCase bool
}

func newTreatment(c Column, with Function, k *key) *Treatment {
	return &Treatment{Column: c, With: with, key: k, width: cmp.Or(c.Width, math.MaxInt), foldCase: c.IgnoresCase}
}

// mostProblems is how many columns an error names.
const mostProblems = 50

// planner is the state of one call of Plan.
type planner struct {
	*Masker
	database string
	plan     Plan
	// unclassified are the columns that need a rule, and problems all else that stops the copy.
	unclassified, problems []string
}

// Plan decides on every column of a database. It fails, and names them all, for those of the wanted tables that cannot be masked.
func (m *Masker) Plan(database string, tables []Table, wanted func(TableName) bool) (*Plan, error) {
	p := &planner{Masker: m, database: database, plan: Plan{Digest: m.digest, tables: map[TableName]TablePlan{}}}
	for _, t := range tables {
		p.plan.tables[t.TableName] = p.planTable(t, wanted(t.TableName))
	}
	p.shareAlongKeys(tables)
	for _, t := range tables {
		if wanted(t.TableName) {
			p.checkColumns(t)
			p.checkKeys(t, wanted)
		}
	}
	if len(p.unclassified) > 0 {
		p.problems = slices.Insert(p.problems, 0, "no masking rule matches "+some(p.unclassified, ", ")+
			"; give each a rule, which is keep if it holds nothing private")
	}
	if len(p.problems) > 0 {
		return nil, fault.Errorf(fault.NotMasked, "in database %q, %s", database, some(p.problems, "; "))
	}
	return &p.plan, nil
}

func some(items []string, separator string) string {
	text := strings.Join(items[:min(len(items), mostProblems)], separator)
	if len(items) > mostProblems {
		text += fmt.Sprintf("%sand %d more", separator, len(items)-mostProblems)
	}
	return text
}

func (p *planner) planTable(t Table, wanted bool) TablePlan {
	if p.match(t, func(r *compiledRule, table []string) bool { return r.With == Empty && r.pattern.fitsTable(table) }) != nil {
		return TablePlan{Empty: true}
	}
	plan := TablePlan{Columns: map[string]*Treatment{}}
	for _, c := range t.Columns {
		rule := p.match(t, func(r *compiledRule, column []string) bool { return r.With != Empty && r.pattern.fits(column) }, c.Name)
		switch {
		case rule != nil && rule.With == Keep:
		case t.OfExtension:
			plan.Empty = true
		case rule != nil:
			plan.Columns[c.Name] = newTreatment(c, rule.With, p.key)
			if rule.Value != nil {
				plan.Columns[c.Name].Value = *rule.Value
			}
		case wanted && !c.Kind.passes():
			p.unclassified = append(p.unclassified, fmt.Sprintf("%s (%.40s)", columnName{t.TableName, c.Name}, strings.ToValidUTF8(c.Type, "?")))
		}
	}
	return plan
}

// match returns the first rule that fits the table or one of its ancestors, or that column of theirs.
func (p *planner) match(t Table, fits func(*compiledRule, []string) bool, column ...string) *compiledRule {
	paths := seq.Map(append([]TableName{t.TableName}, t.Ancestors...), func(n TableName) []string { return n.path(p.database, column...) })
	for i := range p.rules {
		for _, path := range paths {
			if r := &p.rules[i]; fits(r, path) {
				r.used = true
				return r
			}
		}
	}
	return nil
}

func (p *planner) checkColumns(t Table) {
	for _, c := range t.Columns {
		name := columnName{t.TableName, c.Name}
		if treatment := p.treatment(name); treatment != nil {
			if why := treatment.unfit(); why != "" {
				p.problems = append(p.problems, fmt.Sprintf("%s does not fit %s, as %s", treatment.With, name, why))
			}
		}
	}
}

// treatment is nil for a column that is kept, or whose table is left empty.
func (p *planner) treatment(c columnName) *Treatment {
	return p.plan.tables[c.TableName].Columns[c.column]
}

// unfit says why no result would fit the column, or returns "".
func (t *Treatment) unfit() string {
	switch {
	case t.With == Null && t.NotNull:
		return "it is NOT NULL; use constant"
	case t.With == Constant && t.Kind == Text && t.Width > 0 && utf8.RuneCountInString(t.Value) > t.Width:
		return fmt.Sprintf("it holds only %d characters", t.Width)
	case t.With == Null || t.With == Constant:
	case t.replacer() == nil:
		return fmt.Sprintf("its type is %.40s; use keep, null or constant", strings.ToValidUTF8(t.Type, "?"))
	case t.With == Email && t.width <= len(shortDomain):
		return fmt.Sprintf("it holds only %d characters; use hash", t.width)
	}
	return ""
}
