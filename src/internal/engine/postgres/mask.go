package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/postgres/copyformat"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/mask"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// tableMask masks the rows of one table, and sums them before and after.
type tableMask struct {
	mask.TablePlan
	// constants has the field of each column whose function is constant.
	constants map[string][]byte
	// countOnly says that the rows come in another format than the source's sum was taken in.
	countOnly bool

	mu            sync.Mutex
	read, written engine.RowSum
}

// applyMask takes from the database what no copy gets, and gives a mask to each table that needs one. It returns the
// names of the settings that it has left out: one with a dot is an application's own, and often a secret.
func (b *storedDatabase) applyMask(plan *mask.Plan) (leftOut []string) {
	for i := range b.tables {
		t := &b.tables[i]
		p := plan.For(string(t.Schema), string(t.Name))
		if p.Empty {
			t.want, t.chunks = engine.RowSum{}, nil
		}
		if p.Empty || len(p.Columns) > 0 {
			t.mask = &tableMask{TablePlan: p, constants: map[string][]byte{}, countOnly: t.InArchive}
			t.Binary = t.Binary && !t.InArchive
		}
	}
	isCustom := func(name string) bool {
		custom := strings.Contains(name, ".")
		if custom {
			leftOut = append(leftOut, name)
		}
		return custom
	}
	b.Properties.Settings = slices.DeleteFunc(b.Properties.Settings, func(s setting) bool { return isCustom(string(s.Name)) })
	for i, r := range b.Roles {
		b.Roles[i].Settings = slices.DeleteFunc(r.Settings, func(s text) bool { return isCustom(strings.SplitN(string(s), "=", 2)[0]) })
	}
	return leftOut
}

// unmaskable returns, for an entry that no masked copy gets, what it is. A materialized view is filled from the masked rows.
func (b storedDatabase) unmaskable(e entry) string {
	is := func(kind string) bool { return strings.HasPrefix(e.Title, kind+" ") }
	switch {
	case is("BLOBS") || is("COMMENT - LARGE"):
		return "the contents of large objects"
	case is("USER MAPPING"):
		return "user mappings"
	case is("STATISTICS DATA"):
		return "statistics"
	case is("MATERIALIZED VIEW DATA") && b.mayReadOtherServers():
		return "the rows of materialized views, which may read another server"
	}
	return ""
}

func (b storedDatabase) mayReadOtherServers() bool {
	return b.ForeignTables || slices.Contains(b.Extensions, "dblink")
}

const leftOutOfCopy = "a masked copy leaves out"

// withoutUnmaskable returns the entries that a masked copy gets.
func (l *loader) withoutUnmaskable(entries toc) toc {
	return entries.Without(func(e entry) bool {
		what := l.db.unmaskable(e)
		if what != "" {
			l.notes.Add(fault.NotRestored, leftOutOfCopy, what)
		}
		return what != ""
	})
}

// encodeConstants has the server write each constant as it will later be read back.
func (l *loader) encodeConstants(ctx context.Context) error {
	c := l.sessions[0]
	for _, t := range seq.Filter(l.db.tables, func(t storedTable) bool { return t.mask != nil }) {
		for _, column := range t.Columns {
			treatment := t.mask.Columns[string(column.Name)]
			if treatment == nil || treatment.With != mask.Constant {
				continue
			}
			casts, err := value[string](ctx, c, `SELECT concat_ws('::', format_type(atttypid, atttypmod), nullif($3, ''))
				FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = $2`, t.sql(), column.Name, column.Cast)
			if err != nil {
				return err
			}
			var output bytes.Buffer
			_, err = c.PgConn().CopyTo(ctx, &output, fmt.Sprintf(`COPY (SELECT convert_from('\x%x', 'UTF8')::%s) TO STDOUT%s`,
				treatment.Value, casts, copyOptions(t.Binary)))
			if isRefusal(err) {
				return fault.Errorf(fault.NotMasked, "the constant does not fit %s.%s: %s", t.relationName, column.Name, causeOf(err))
			} else if err != nil {
				return err
			}
			t.mask.constants[treatment.Name] = copyformat.OnlyField(output.Bytes(), t.Binary)
		}
	}
	return nil
}

func (t storedTable) newRewriter(binary bool) *copyformat.Rewriter {
	w := &copyformat.Rewriter{Binary: binary, Fields: make([]copyformat.Field, len(t.Columns))}
	for i, c := range t.Columns {
		switch treatment := t.mask.Columns[string(c.Name)]; {
		case treatment == nil:
		case treatment.With == mask.Null:
			w.Fields[i] = copyformat.Fixed(copyformat.Null(binary))
		case treatment.With == mask.Constant:
			w.Fields[i] = copyformat.Fixed(t.mask.constants[treatment.Name])
		case binary:
			w.Fields[i] = copyformat.ReplacingBinary(c.Type, treatment.NewReplacer())
		default:
			w.Fields[i] = copyformat.ReplacingText(treatment.Kind, treatment.NewReplacer())
		}
	}
	return w
}

// masking returns a rowTaker that passes take only masked rows.
func masking(take rowTaker) rowTaker {
	return func(t *storedTable, binary bool, rows io.Reader) error {
		m := t.mask
		if m == nil {
			return take(t, binary, rows)
		} else if m.Empty {
			return nil
		}
		w := t.newRewriter(binary)
		return take(t, binary, w.Reader(rows, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.read.Add(w.Read)
			m.written.Add(w.Written)
		}))
	}
}

// startOver forgets the rows of a load that was undone.
func (m *tableMask) startOver() {
	if m != nil {
		m.read, m.written = engine.RowSum{}, engine.RowSum{}
	}
}

// difference says how the loaded rows differ from the source's, or returns "" if they do not.
func (t storedTable) difference(loaded engine.RowSum) string {
	m := t.mask
	if m == nil {
		return loaded.Differs(t.want)
	}
	read := m.read
	if m.countOnly {
		read.Sum = t.want.Sum
	}
	return engine.MaskedDifference(read.Differs(t.want), loaded, m.written)
}
