//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// shopRules mask a column of every table, with each function that needs work for each row.
const shopRules = `columns:
  - {match: customers.email, with: email}
  - {match: customers.name, with: name}
  - {match: customers.country, with: keep}
  - {match: customers.created_at, with: date}
  - {match: orders.note, with: hash}
  - {match: events.request_id, with: hash}
  - {match: events.kind, with: keep}
  - {match: events.payload, with: keep}
`

// maskedRestore holds its result to the source's count of rows, and to having no customer's address.
func (a *suite) maskedRestore(t *testing.T, from dump) candidate {
	rules, rows := filepath.Join(a.dir, "mask.yaml"), a.count(t, from.db)
	require.NoError(t, os.WriteFile(rules, []byte(shopRules), 0o600))
	return a.register("restore "+from.db, "`holdfast restore --mask`", func(t *testing.T) sample {
		s, _ := a.time(t, nil, append(a.restoreCommand(t, from), "--mask", rules, "--mask-key", a.keyFile()))
		require.Equal(t, rows, a.count(t, restored))
		require.Empty(t, a.server.Query(t, restored, "SELECT email FROM customers WHERE email = concat('user', id, '@example.com')"))
		a.engine.drop(t, restored)
		return s
	})
}

func (a *suite) verifiedRun(t *testing.T, db string) candidate {
	rows := a.count(t, db)
	return a.dump(a.local(db), "`holdfast backup`, verified by a restore", func(t *testing.T, path string) sample {
		return a.backUpAndVerify(t, a.local(db), rows, nil, path, "restore")
	}).candidate
}

// bothInTurn is the time of one after the other, run by run.
func bothInTurn(first, second *result) *result {
	both := &result{name: first.name + ", then " + second.name}
	for i := range first.wall {
		both.add(sample{wall: first.wall[i] + second.wall[i]})
	}
	return both
}

// restoreCases compare a restore, a masked one, and a whole verified run with the best stock tools.
func (a *suite) restoreCases(t *testing.T, title string, target float64, peerDump dump, peer candidate) {
	backup := a.holdfastDump(t, a.local("shop"))
	ours, masked, verified := a.holdfastRestore(backup), a.maskedRestore(t, backup), a.verifiedRun(t, "shop")
	results := a.runInTurn(t, peerDump.candidate, ours, peer, masked, verified)
	stock := bothInTurn(peerDump.result, peer.result)
	publishCase(t, title+": restore the shop", append(results[1:], stock),
		speedupAtLeast(target, ours.result, peer.result), memoryTarget(ours.result),
		ratioAtMost(1.5, "masked restore against a plain one", masked.seconds()/ours.seconds()),
		speedupAtLeast(1.5, verified.result, stock))
}

// manyTables times a whole run, whose restore test does not wait for the disk.
func (a *suite) manyTables(t *testing.T, title string) {
	a.open(t, "few_tables", "many_tables")
	few, many := a.verifiedRun(t, "few_tables"), a.verifiedRun(t, "many_tables")
	few.name, many.name = fmt.Sprint(fewTables(), " tables"), fmt.Sprint(10*fewTables(), " tables")
	publishCase(t, title+": back up and verify ten times the tables", a.runInTurn(t, many, few), timeAtMost(12, many.result, few.result))
}

func fewTables() int { return scaled(2000) }
