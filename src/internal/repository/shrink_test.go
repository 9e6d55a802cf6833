package repository

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARealLossHoldsABackup(t *testing.T) {
	const aside = "app_before_20260102_030405"
	db := func(name string, rows, displaced int64) Total {
		return Total{Name: name, Rows: rows + displaced, DisplacedRows: &displaced}
	}
	for name, c := range map[string]struct {
		before, after []Total
		words         string
		held          bool
	}{
		"an emptied table":             {before: []Total{db("app", 1000, 0)}, after: []Total{db("app", 0, 0)}, held: true},
		"a dropped database":           {before: []Total{db("app", 100, 0)}, held: true},
		"a queue that drains":          {before: []Total{db("app", 99, 0)}, after: []Total{db("app", 0, 0)}},
		"a small server rebuilt empty": {before: []Total{db("app", 9, 0)}, after: []Total{db("app", 0, 0)}, words: "B", held: true},
		"a dropped copy":               {before: []Total{db("app", 500, 0), db(aside, 500, 0)}, after: []Total{db("app", 500, 0)}},
		"a name that is no copy's":     {before: []Total{db("app_before_launch", 500, 0)}, held: true},
		"a dropped dated schema":       {before: []Total{db("app", 500, 5000)}, after: []Total{db("app", 500, 0)}},
		"a loss beside a dated schema": {before: []Total{db("app", 500, 5000)}, after: []Total{db("app", 0, 5000)}, held: true},
		"a dated schema since 0.1.0":   {before: []Total{{Name: "app", Rows: 5500}}, after: []Total{db("app", 500, 5000)}},
		"a loss since a damaged one":   {before: []Total{db("app", 1000, 0)}, words: "damaged", held: true},
	} {
		before, after := at(0, "before", c.words), at(day, "after", "")
		before.Databases, after.Databases = c.before, c.after
		_, hold := Catalog{after, before}.shrinkOf(after)
		assert.Equal(t, c.held, hold != nil, name)
	}
}
