package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// tableMask masks the rows of one table, and sums them before and after.
type tableMask struct {
	mask.TablePlan
	definitions map[string]ddl.Column
	// constants has the SQL of each column whose function is constant.
	constants map[string]string

	mu            sync.Mutex
	read, written engine.RowSum
}

// linkedEngines read another server, whose address and password their tables may hold.
var linkedEngines = []string{"FEDERATED", "CONNECT", "SPIDER", "SPHINX"}

// applyMask gives a mask to each table that needs one, and switches the events off. It returns the tables that no copy gets.
func (b *storedDatabase) applyMask(plan *mask.Plan) (leftOut []string) {
	b.id += plan.Digest
	b.tables = slices.DeleteFunc(b.tables, func(t *storedTable) bool {
		linked := slices.Contains(linkedEngines, strings.ToUpper(t.schema.Engine()))
		if linked {
			leftOut = append(leftOut, t.Name)
		}
		return linked
	})
	b.programs = seq.Map(seq.Filter(b.programs, func(d definition) bool { return !slices.Contains(leftOut, d.Table) }), definition.disabled)
	for _, t := range b.tables {
		switch p := plan.For("", t.Name); {
		case p.Empty:
			t.RowSum, t.Chunks, t.Written, t.Ranges, t.Longest = engine.RowSum{}, nil, nil, nil, 0
		case len(p.Columns) > 0:
			t.mask = &tableMask{TablePlan: p, definitions: t.columnDefinitions(), constants: map[string]string{}}
			for name, treatment := range p.Columns {
				if treatment.With == mask.Constant {
					t.mask.constants[name] = constantSQL(t.mask.definitions[name], treatment.Value)
				}
				if slices.Contains(t.schema.PrimaryKey, name) {
					t.Ranges = nil
				}
			}
		}
	}
	return leftOut
}

// isCompared is false for JSON that a masked table keeps, if the server may read some number in it back differently.
// Only for the table as it was in the source is the sum of that known.
func (t *storedTable) isCompared(c column) bool {
	return t.mask == nil || t.Written == nil || c.Form != asJSON || t.mask.Columns[c.Name] != nil
}

// maskingRows returns a visitor for readStatements that passes on only masked rows. done adds them to the table's sums.
func (t *storedTable) maskingRows(visit func(rows []byte) error) (_ func(rows []byte) error, done func()) {
	m := t.mask
	if m == nil {
		return visit, func() {}
	}
	masker := &rowMasker{fields: seq.Map(t.Columns, m.fieldOf), uncompared: seq.Map(t.Columns, func(c column) bool { return !t.isCompared(c) })}
	done = func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.read.Add(masker.read)
		m.written.Add(masker.written)
	}
	return func(rows []byte) error {
		masked, err := masker.apply(rows)
		if err != nil {
			return err
		}
		return visit(masked)
	}, done
}

func (m *tableMask) fieldOf(c column) field {
	fixed := func(sql string) field { return func(dst, _ []byte) []byte { return append(dst, sql...) } }
	switch treatment := m.Columns[c.Name]; {
	case treatment == nil:
		return nil
	case treatment.With == mask.Null:
		return fixed("NULL")
	case treatment.With == mask.Constant:
		return fixed(m.constants[c.Name])
	default:
		return replacing(treatment, m.definitions[c.Name].Charset)
	}
}

// encodeConstants has the server write each constant as it will later be read back, by way of a table of that one column.
func (r *restore) encodeConstants(ctx context.Context, c *session) error {
	at, strict := qualify(r.staging, stagedPrefix+"0"), plain
	strict.Mode = "STRICT_ALL_TABLES"
	for _, t := range seq.Filter(r.db.tables, func(t *storedTable) bool { return t.mask != nil }) {
		for _, stored := range seq.Filter(t.Columns, func(c column) bool { return t.mask.constants[c.Name] != "" }) {
			d, one := t.mask.definitions[stored.Name], tableDetail{Columns: []column{{"value", stored.Form}}}
			err := c.run(ctx, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, value %s) CHARSET = %s", at, d.Type, d.Charset))
			if err != nil {
				return err
			}
			if err := c.runIn(ctx, strict, "INSERT INTO "+at+" VALUES (1, "+t.mask.constants[stored.Name]+")"); isRefusal(err) {
				return fault.Errorf(fault.NotMasked, "the constant does not fit %s.%s, which is %.60s", t.Name, stored.Name, d.Type)
			} else if err != nil {
				return err
			}
			var written strings.Builder
			rows := rowWriter{columns: one.Columns, to: &written}
			if err := errors.Join(rows.copy(ctx, c, one.selectRows(at, "", false)), c.run(ctx, "DROP TABLE "+at)); err != nil {
				return err
			}
			t.mask.constants[stored.Name] = strings.TrimSuffix(strings.TrimPrefix(written.String(), "("), ");\n")
		}
	}
	return nil
}

// checkMaskedKeys tests the foreign keys of masked columns. A collation may take values for equal that masking tells apart.
func (r *restore) checkMaskedKeys(ctx context.Context, c *session) error {
	for _, t := range seq.Filter(r.db.tables, func(t *storedTable) bool { return t.mask != nil }) {
		for _, k := range t.schema.ForeignKeys() {
			isText := func(name string) bool { return t.mask.Columns[name] != nil && t.mask.Columns[name].Kind == mask.Text }
			if k.Database != "" || !r.restores(k.Parent) || !slices.ContainsFunc(k.Columns, isText) {
				continue
			}
			if err := r.checkKey(ctx, c, t.Name, k); errors.Is(err, engine.ErrRejected) {
				return fault.Errorf(fault.NotMasked, "masked rows of %s would violate foreign key %s: in the source, some lack their "+
					"row in %s, or match it only without regard to accents or trailing spaces", t.Name, k.Name, k.Parent)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
