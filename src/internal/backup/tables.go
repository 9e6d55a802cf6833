package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// TableSum is a table of a backup. Its JSON is a promise to scripts.
type TableSum struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	engine.RowSum
	// Omitted says why some or all of its rows were left out.
	Omitted string `json:"omitted,omitempty"`

	basis engine.SumBasis
}

func compareTables(a, b TableSum) int {
	return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Table, b.Table))
}

// Tables returns what a backup holds, in the order of the names. It reads no row.
func (s Service) Tables(ctx context.Context, id string, identities repository.Identities) ([]TableSum, error) {
	if _, err := s.Repository.Find(ctx, id); err != nil {
		return nil, err
	}
	reader, databases, err := s.open(ctx, id, identities)
	if err != nil {
		return nil, err
	}
	e, err := s.Engines.Get(reader.Engine)
	if err != nil {
		return nil, err
	}
	tables := []TableSum{}
	for _, db := range databases {
		for _, t := range db.Tables {
			basis, err := e.SumBasis(t)
			if err != nil {
				return nil, fault.Errorf(fault.Damaged, "the description of table %s is malformed: %w", t, err)
			}
			tables = append(tables, TableSum{db.Name, t.String(), t.RowSum, t.Omitted, basis})
		}
	}
	slices.SortFunc(tables, compareTables)
	return tables, nil
}

// Change is how a table differs between two backups.
type Change string

// The changes.
const (
	Added   Change = "added"
	Removed Change = "removed"
	// RowsChanged is also for as many rows with other values.
	RowsChanged    Change = "rows"
	ColumnsChanged Change = "columns"
	// Incomparable is for as many rows whose sums were taken over different bytes, or for rows that were left out.
	Incomparable Change = "unknown"
)

// TableChange is a table that differs between two backups. Its JSON is a promise to scripts.
type TableChange struct {
	Database string `json:"database"`
	Table    string `json:"table"`
	Change   Change `json:"change"`
	// RowsBefore and RowsAfter are nil in a backup that lacks the table.
	RowsBefore *int64 `json:"rowsBefore"`
	RowsAfter  *int64 `json:"rowsAfter"`
}

// Diff compares what Tables returns for two backups.
func Diff(before, after []TableSum) []TableChange {
	changes := []TableChange{}
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && compareTables(before[0], after[0]) < 0:
			changes, before = append(changes, TableChange{before[0].Database, before[0].Table, Removed, &before[0].Rows, nil}), before[1:]
		case len(before) == 0 || compareTables(before[0], after[0]) > 0:
			changes, after = append(changes, TableChange{after[0].Database, after[0].Table, Added, nil, &after[0].Rows}), after[1:]
		default:
			if change := changeOf(before[0], after[0]); change != "" {
				changes = append(changes, TableChange{after[0].Database, after[0].Table, change, &before[0].Rows, &after[0].Rows})
			}
			before, after = before[1:], after[1:]
		}
	}
	return changes
}

func changeOf(a, b TableSum) Change {
	switch {
	case !slices.Equal(a.basis.Columns, b.basis.Columns):
		return ColumnsChanged
	case a.Omitted != b.Omitted:
		return Incomparable
	case a.RowSum == b.RowSum:
		return ""
	case a.Rows == b.Rows && a.basis.Format != b.basis.Format:
		return Incomparable
	}
	return RowsChanged
}
