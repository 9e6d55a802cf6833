package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/engine"
)

func TestAServerSucceedsOneWhoseTransactionsItHas(t *testing.T) {
	type instance = engine.Instance
	at := func(id, address, transactions string) instance {
		return instance{ID: id, Address: address, Transactions: transactions}
	}
	for name, c := range map[string]struct {
		flavor       string
		earlier, own instance
		want         bool
	}{
		"a promoted replica":  {mySQL, instance{Transactions: "a-1:1-9"}, instance{Transactions: "a-1:1-5:7-12, b-2:1"}, true},
		"a copy that parted":  {mySQL, instance{Transactions: "a-1:1-9"}, instance{Transactions: "a-1:1-5,b-2:1-20"}, false},
		"a tag that it lacks": {mySQL, instance{Transactions: "a-1:1-9:job:1-2"}, instance{Transactions: "a-1:1-10"}, false},
		"no GTIDs":            {mySQL, instance{}, instance{Transactions: "b-2:1"}, false},
		"a promoted MariaDB":  {mariaDB, at("1-a", "db", "0-3-4,0-1-9"), at("2-b", "db", "0-2-12,0-1-10"), true},
		"the same server_id":  {mariaDB, at("1-a", "db", "0-1-9"), at("1-b", "db", "0-1-12"), false},
		"another address":     {mariaDB, at("1-a", "db", "0-1-9"), at("2-b", "other", "0-1-12"), false},
		"a stranger":          {mariaDB, at("1-a", "db", "0-1-9"), at("2-b", "db", "0-2-12"), false},
	} {
		s := server{info: engine.Info{Flavor: c.flavor, Instance: c.own}}
		assert.Equal(t, c.want, s.Succeeds(c.earlier), name)
	}
}
