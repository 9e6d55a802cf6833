package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/engine/mysql/ddl"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// appliedFallback is a fallback that a table has taken.
type appliedFallback struct {
	fallback
	cause error
}

var (
	asBareTable  = fallback{outcome: "with only its stored columns, without keys, defaults or options"}
	asPlainTable = fallback{outcome: "with only its stored columns, in types that hold any value"}

	errNoDefinition = errors.New("the object that holds its definition is damaged")
)

// createTables makes every table before any row is loaded, so that a target which will not have one says so at once.
func (r *restore) createTables(ctx context.Context, tables []*loadingTable) error {
	return engine.Each(ctx, r.loaders, tables, func(ctx context.Context, c *session, t *loadingTable) error {
		if len(t.schema.Parts) == 0 {
			t.reduceToColumns(errNoDefinition)
		}
		// A scratch server must keep all rows inside its own directory, which is removed.
		if schema, changed := withoutDirectory.try(t.schema, nil); changed && r.opts.Scratch {
			t.useFallback(withoutDirectory, schema, nil)
		}
		err := r.createTable(ctx, c, t)
		switch {
		case r.tolerates(err):
			t.refusal, t.absent = err, true
		case isCode(err, rowTooLarge):
			return fmt.Errorf("table %s: %w; if innodb_strict_mode is on, set it to OFF on the server, "+
				"or GRANT SESSION_VARIABLES_ADMIN ON *.* TO %s", t.Name, err, r.grants.account)
		case err != nil:
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
		return nil
	})
}

// createTable makes the table in the best form that the server takes and the options allow.
func (r *restore) createTable(ctx context.Context, c *session, t *loadingTable) error {
	err := r.tryCreate(ctx, c, t, t.schema)
	// A directory that is missing or closed shows as a failure of the file system.
	if schema, changed := withoutDirectory.try(t.schema, err); changed && errorCode(err) != 0 && !isRefusal(err) {
		t.useFallback(withoutDirectory, schema, err)
		err = r.tryCreate(ctx, c, t, schema)
	}
	for isRefusal(err) {
		var progressed bool
		if progressed, err = r.applyFallback(ctx, c, t, err); progressed {
			continue
		}
		if !r.tolerates(err) || !r.mayUseFallback(t) || !t.reduceToColumns(err) {
			break
		}
		err = r.tryCreate(ctx, c, t, t.schema)
	}
	return err
}

// mayUseFallback is false for a table whose rows are kept elsewhere: an empty one in its place would take writes.
func (r *restore) mayUseFallback(t *loadingTable) bool {
	return r.opts.Scratch || relation{engine: t.storedTable.schema.Engine()}.holdsRows()
}

// applyFallback takes the first fallback that makes the server's error go away, even if another takes its place.
// It returns the error for the table as it then is.
func (r *restore) applyFallback(ctx context.Context, c *session, t *loadingTable, cause error) (progressed bool, _ error) {
	for _, f := range createFallbacks {
		if f.effect != movesStorage && (!r.opts.KeepGoing || !r.mayUseFallback(t)) {
			continue
		}
		schema, changed := f.try(t.schema, cause)
		// The two that change the engine must not undo each other.
		if !changed || schema.InnoDB && t.usedFallback(asMyISAM) {
			continue
		}
		err := r.tryCreate(ctx, c, t, schema)
		if !isRefusal(err) || serverMessage(err) != serverMessage(cause) {
			t.useFallback(f, schema, cause)
			return true, err
		}
	}
	return false, cause
}

var ignorableOption = regexp.MustCompile(`ROW_FORMAT|KEY_BLOCK_SIZE|DIRECTORY|COMPRESS`)

func (r *restore) tryCreate(ctx context.Context, c *session, t *loadingTable, schema ddl.Table) error {
	if strings.Contains(strings.ToUpper(schema.Options), "ENGINE=MEMORY") {
		// The limit at its making is the one that a table keeps, and the default holds only 16 MiB.
		limit := fmt.Sprintf("SET max_heap_table_size = CAST(GREATEST(@@max_heap_table_size, %d) AS UNSIGNED)", 2*r.db.bytes)
		if err := c.run(ctx, limit); err != nil {
			return err
		}
	}
	if err := c.run(ctx, schema.Create(t.at, t.indexedFirst())); err != nil {
		return err
	}
	if !ignorableOption.MatchString(schema.Options) {
		return nil
	}
	// Without innodb_strict_mode, the server makes the table and drops the option.
	warnings, err := c.texts(ctx, "SHOW WARNINGS")
	if slices.ContainsFunc(warnings, func(w []string) bool { return slices.Contains(optionIgnored, uint16(number(w[1]))) }) {
		r.noteTable(t, fallback{outcome: "without a storage option that it ignores"})
	}
	return err
}

func (t *loadingTable) useFallback(f fallback, schema ddl.Table, cause error) {
	t.schema, t.fallbacks = schema, append(t.fallbacks, appliedFallback{f, cause})
}

func (t *loadingTable) usedFallback(f fallback) bool {
	return slices.ContainsFunc(t.fallbacks, func(c appliedFallback) bool { return c.outcome == f.outcome })
}

// weakened says whether the table may now hold or compare values otherwise than the source did.
func (t *loadingTable) weakened() bool {
	return slices.ContainsFunc(t.fallbacks, func(c appliedFallback) bool { return c.effect == weakens && c.outcome != "" })
}

// reduceToColumns takes the last two fallbacks in turn, which need no definition. It returns false once both are used.
func (t *loadingTable) reduceToColumns(cause error) bool {
	switch {
	case t.usedFallback(asPlainTable):
		return false
	case t.usedFallback(asBareTable) || len(t.Types) == 0:
		t.useFallback(asPlainTable, columnsOnlyTable(t.Columns, nil), cause)
	default:
		t.useFallback(asBareTable, columnsOnlyTable(t.Columns, t.Types), cause)
	}
	t.History, t.Computed = false, false
	return true
}

func (r *restore) noteTable(t *loadingTable, f fallback) {
	if r.opts.Scratch {
		r.notes.Add(fault.ScratchDiffers, "the scratch server made tables "+f.outcome, t.Name)
	} else {
		r.notes.Add(fault.RestoredDifferently, "the server could only make tables "+f.outcome, t.Name)
	}
}

// reportFallbacks makes warnings of the fallbacks that cost nothing or that only a scratch server needed, and one
// omission of the rest.
func (r *restore) reportFallbacks(t *loadingTable) {
	var outcomes, causes []string
	for _, c := range t.fallbacks {
		// A table can depend on nothing else but a sequence, which is then in another database.
		lacking := r.classOf(c.cause, t.Name) == engine.ScratchLacks ||
			r.opts.Scratch && (c.effect == dropsFeature || isCode(c.cause, unknownTable, unknownDatabase))
		switch {
		case c.outcome == "":
		case c.effect == movesStorage || lacking:
			r.noteTable(t, c.fallback)
			if c.effect == weakens {
				r.markSubstituted(t.Name)
			}
		default:
			outcomes, causes = append(outcomes, c.outcome), append(causes, serverMessage(c.cause))
		}
	}
	if len(outcomes) > 0 && !t.absent {
		r.omit(engine.Omission{
			Kind: "table", Name: t.Name, SQL: string(t.definition.SQL),
			Outcome: "made " + strings.Join(slices.Compact(outcomes), ", and "),
			Cause:   strings.Join(slices.Compact(causes), "; "),
		})
	}
}
