package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func TestAPatternMatchesAnOmissionWithOrWithoutItsQualifiers(t *testing.T) {
	key := engine.Omission{Database: "shop", Kind: "constraint", Name: "public.orders.orphaned_key"}
	for pattern, want := range map[string]bool{
		"orphaned_key": true, "orders.orphaned_key": true, "public.orphaned_key": true, "shop.public.orders.orphaned_key": true,
		key.String(): true, key.Qualified(): true, "orphan*": true, "orders.*": true, "orphaned_ke?": true, "constraint *": true,
		"orders": false, "orphaned": false, "other.orphaned_key": false, "view orphaned_key": false, "": false, "(": false,
	} {
		assert.Equal(t, want, key.Matches(pattern), pattern)
	}
	routine := engine.Omission{Database: "shop", Kind: "function", Name: "public.total(public.money, integer)"}
	assert.True(t, routine.Matches("total"))
	assert.True(t, routine.Matches(routine.String()))
}
