package repository

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func TestWhichInstancesCountAsOneServer(t *testing.T) {
	// A run is ID:transactions at the address db, with a letter for each transaction, or is by release 0.1.0.
	for name, c := range map[string]struct{ runs, identities string }{
		"two in turn":                  {"east:a west:b east:a west:b", "db db/west db db/west"},
		"two without transactions":     {"east: west: east:", "db db/west db"},
		"a failover, and one back":     {"east:a west:ab east:abc", "db db db"},
		"backups by 0.1.0":             {"0.1.0 east:a west:b 0.1.0 west:b east:a", "db db db/west db db/west db"},
		"a copy, until the two differ": {"x:z east:a copy:ab east:ac copy:ab", "db db/east db/east db/east/2 db/east"},
		"an original that stays idle":  {"east:a copy:ab east:a", "db db db/east"},
	} {
		var catalog Catalog
		var identities []string
		for i, run := range strings.Fields(c.runs) {
			b := at(time.Duration(i)*day, fmt.Sprint(i), "")
			b.Source.Identity = "db"
			if id, transactions, ok := strings.Cut(run, ":"); ok {
				b.Source.Instance = engine.Instance{ID: id, Address: "db", Transactions: transactions}
				b.Source.Identity = b.Source.Instance.Identity()
				b.Source.Identity = catalog.IdentityOf(b.Source, func(earlier engine.Instance) bool {
					return earlier.Transactions != "" && strings.HasPrefix(transactions, earlier.Transactions)
				})
			}
			catalog, identities = catalog.with(b), append(identities, b.Source.Identity)
		}
		assert.Equal(t, c.identities, strings.Join(identities, " "), name)
		assert.Equal(t, catalog[0].Source.Identity, catalog.identityByName(catalog[0].Source.Instance.Identity()), name)
	}
}
