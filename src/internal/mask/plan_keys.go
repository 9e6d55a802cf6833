package mask

import (
	"fmt"
	"slices"
)

// link is one column of a foreign key, with the column that it refers to.
type link struct{ child, parent columnName }

func (k ForeignKey) links(child TableName) []link {
	links := make([]link, min(len(k.Columns), len(k.ParentColumns)))
	for i := range links {
		links[i] = link{columnName{child, k.Columns[i]}, columnName{k.Parent, k.ParentColumns[i]}}
	}
	return links
}

// shareAlongKeys makes the columns that foreign keys join give the same results, which then fit the narrowest.
func (p *planner) shareAlongKeys(tables []Table) {
	var links []link
	for _, t := range tables {
		for _, k := range t.ForeignKeys {
			links = append(links, k.links(t.TableName)...)
		}
	}
	for changed := true; changed; {
		changed = false
		for _, l := range links {
			a, b := p.treatment(l.child), p.treatment(l.parent)
			if a == nil || b == nil || a.With != b.With || a.width == b.width && a.foldCase == b.foldCase {
				continue
			}
			a.width, a.foldCase = min(a.width, b.width), a.foldCase || b.foldCase
			b.width, b.foldCase, changed = a.width, a.foldCase, true
		}
	}
}

// checkKeys finds the foreign keys that the rules would break. Not every server would notice.
func (p *planner) checkKeys(t Table, wanted func(TableName) bool) {
	if p.plan.tables[t.TableName].Empty {
		return
	}
	for _, k := range t.ForeignKeys {
		links := k.links(t.TableName)
		parent, described := p.plan.tables[k.Parent]
		if !described || !wanted(k.Parent) || slices.ContainsFunc(links, func(l link) bool { return p.functionOf(l.child) == Null }) {
			continue
		}
		for _, l := range links {
			problem := ""
			if own, other := p.functionOf(l.child), p.functionOf(l.parent); parent.Empty {
				problem = fmt.Sprintf("%s refers to %s, which is left empty, so it needs null, or its table needs empty", l.child, k.Parent)
			} else if own != other {
				problem = fmt.Sprintf("%s has %s and refers to %s, which has %s, so give both the same", l.child, own, l.parent, other)
			}
			if problem != "" && !slices.Contains(p.problems, problem) {
				p.problems = append(p.problems, problem)
			}
		}
	}
}

func (p *planner) functionOf(c columnName) Function {
	if t := p.treatment(c); t != nil {
		return t.With
	}
	return Keep
}
