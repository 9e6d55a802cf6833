package mysql

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const orders = "CREATE TABLE `o(``` (\n" +
	"  `id` int NOT NULL AUTO_INCREMENT,\n" +
	"  `KEY` varchar(9) COLLATE utf8mb4_bin DEFAULT 'a,\\')' COMMENT 'KEY (x), it''s',\n" +
	"  `own` text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,\n" +
	"  PRIMARY KEY (`id`,`own`(3)),\n" +
	"  UNIQUE KEY `u` (`KEY`),\n" +
	"  KEY `k` (`KEY`,`id`) /*!80000 INVISIBLE */,\n" +
	"  FULLTEXT KEY `f` (`own`),\n" +
	"  CONSTRAINT `fk` FOREIGN KEY (`KEY`, `id`) REFERENCES `p``` (`a`, `b`) ON DELETE CASCADE,\n" +
	"  CONSTRAINT `far` FOREIGN KEY (`id`) REFERENCES `other`.`p` (`a`),\n" +
	"  CONSTRAINT `c` CHECK ((`id` in (1,2)))\n" +
	") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

func indexStatements(l layout) (statements []string) {
	for _, batch := range l.laterParts(false) {
		statements = append(statements, addTo("t", batch))
	}
	return statements
}

func TestATableIsMadeFirstAndIndexedLater(t *testing.T) {
	l, err := parseTable(orders)
	require.NoError(t, err)
	assert.Equal(t, []string{"id"}, l.key)
	assert.Equal(t, "CREATE TABLE t (\n"+
		"  `id` int NOT NULL AUTO_INCREMENT,\n"+
		"  `KEY` varchar(9) DEFAULT 'a,\\')' COMMENT 'KEY (x), it''s',\n"+
		"  `own` text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,\n"+
		"  PRIMARY KEY (`id`,`own`(3)),\n"+
		"  CONSTRAINT `c` CHECK ((`id` in (1,2)))\n"+
		") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin", l.create("t", false))
	assert.Equal(t, []string{
		"ALTER TABLE t ADD UNIQUE KEY `u` (`KEY`), ADD KEY `k` (`KEY`,`id`) /*!80000 INVISIBLE */",
		"ALTER TABLE t ADD FULLTEXT KEY `f` (`own`)",
	}, indexStatements(l))

	keys := l.foreignKeys()
	require.Len(t, keys, 2)
	staged := func(table string) string { return qualify("s", table) }
	assert.Equal(t, "ADD CONSTRAINT `fk` FOREIGN KEY (`KEY`, `id`) REFERENCES `s`.`p``` (`a`, `b`) ON DELETE CASCADE", keys[0].add(staged))
	assert.Equal(t, "ADD CONSTRAINT `far` FOREIGN KEY (`id`) REFERENCES `other`.`p` (`a`)", keys[1].add(staged))
	assert.Equal(t, "k", l.indexFor(keys[0]))
}

func TestIndexesThatATableCannotDoWithoutAreNotPutOff(t *testing.T) {
	for definition, later := range map[string][]string{
		"(`a` int, UNIQUE KEY `u` (`a`), KEY `k` (`a`)) ENGINE=InnoDB":                                 {"ALTER TABLE t ADD KEY `k` (`a`)"},
		"(`a` int, `n` int AUTO_INCREMENT, KEY `i` (`a`), KEY `j` (`n`), KEY `k` (`a`)) ENGINE=InnoDB": {"ALTER TABLE t ADD KEY `k` (`a`)"},
		"(`a` int, KEY `k` (`a`)) ENGINE=MyISAM":                                                       nil,
	} {
		l, err := parseTable("CREATE TABLE `t` " + definition)
		require.NoError(t, err)
		assert.Equal(t, later, indexStatements(l), definition)
	}
}

func TestAViewLosesOnlyItsOwnDatabasesName(t *testing.T) {
	for _, c := range []struct {
		printed, want string
		elsewhere     bool
	}{
		{"select `shop`.`id`,year(`shop`.`d`),extract(day from `shop`.`d`),'`shop`.`a`.`b`' from `shop`", "", false},
		{"select `shop`.`t`.`id`,`shop`.`f`(1) from (`shop`.`t` join `far`.`u`)", "select `t`.`id`,`f`(1) from (`t` join `far`.`u`)", true},
	} {
		const head = "CREATE VIEW `v` AS "
		local := localView(head+c.printed, "shop")
		assert.Equal(t, head+cmp.Or(c.want, c.printed), local)
		assert.Equal(t, c.elsewhere, readsElsewhere(local), local)
	}
}

func TestADefinerIsExchanged(t *testing.T) {
	d := definition{SQL: []byte("CREATE ALGORITHM=MERGE DEFINER=`a``@`@`%` SQL SECURITY DEFINER VIEW `v` AS select 'DEFINER=x'")}
	assert.Equal(t, account{"a`@", "%"}, d.definer())
	assert.Equal(t, "CREATE ALGORITHM=MERGE SQL SECURITY DEFINER VIEW `v` AS select 'DEFINER=x'", string(d.definedBy(account{}).SQL))
	assert.Equal(t, account{"app", "h"}, d.definedBy(account{"app", "h"}).definer())
}

func TestGrantsCountByPatternAndNotOnSingleTables(t *testing.T) {
	g := parseGrants([]string{
		"GRANT SELECT, SHOW VIEW ON *.* TO `u`@`%`", "REVOKE SELECT ON `secret`.* FROM `u`@`%`",
		"GRANT ALL PRIVILEGES ON `a\\_%`.* TO `u`@`%`", "GRANT TRIGGER ON `ab`.`t` TO `u`@`%`", "GRANT `role`@`%` TO `u`@`%`",
	})
	assert.Empty(t, g.missing("a_1", "SELECT", "TRIGGER"))
	assert.Equal(t, []string{"TRIGGER"}, g.missing("ab", "SELECT", "TRIGGER"))
	assert.Equal(t, []string{"SELECT"}, g.missing("secret", "SELECT", "SHOW VIEW"))
	assert.False(t, g.global("SUPER"))
}
