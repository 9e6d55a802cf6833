package ddl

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

func indexStatements(table Table) (statements []string) {
	for _, batch := range table.DeferredParts(false) {
		statements = append(statements, AddParts("t", batch))
	}
	return statements
}

func TestATableIsMadeFirstAndIndexedLater(t *testing.T) {
	table, err := ParseTable(orders)
	require.NoError(t, err)
	assert.Equal(t, []string{"id"}, table.PrimaryKey)
	assert.Equal(t, "CREATE TABLE t (\n"+
		"  `id` int NOT NULL AUTO_INCREMENT,\n"+
		"  `KEY` varchar(9) DEFAULT 'a,\\')' COMMENT 'KEY (x), it''s',\n"+
		"  `own` text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,\n"+
		"  PRIMARY KEY (`id`,`own`(3)),\n"+
		"  CONSTRAINT `c` CHECK ((`id` in (1,2)))\n"+
		") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin", table.Create("t", false))
	assert.Equal(t, []string{
		"ALTER TABLE t ADD UNIQUE KEY `u` (`KEY`), ADD KEY `k` (`KEY`,`id`) /*!80000 INVISIBLE */",
		"ALTER TABLE t ADD FULLTEXT KEY `f` (`own`)",
	}, indexStatements(table))

	keys := table.ForeignKeys()
	require.Len(t, keys, 2)
	staged := func(table string) string { return "`s`." + quote(table) }
	assert.Equal(t, "ADD CONSTRAINT `fk` FOREIGN KEY (`KEY`, `id`) REFERENCES `s`.`p``` (`a`, `b`) ON DELETE CASCADE",
		keys[0].AddClause(staged))
	assert.Equal(t, "ADD CONSTRAINT `far` FOREIGN KEY (`id`) REFERENCES `other`.`p` (`a`)", keys[1].AddClause(staged))
	assert.Equal(t, "k", table.IndexFor(keys[0]))
}

func TestIndexesThatATableCannotDoWithoutAreNotDeferred(t *testing.T) {
	for definition, later := range map[string][]string{
		"(`a` int, UNIQUE KEY `u` (`a`), KEY `k` (`a`)) ENGINE=InnoDB":                                 {"ALTER TABLE t ADD KEY `k` (`a`)"},
		"(`a` int, `n` int AUTO_INCREMENT, KEY `i` (`a`), KEY `j` (`n`), KEY `k` (`a`)) ENGINE=InnoDB": {"ALTER TABLE t ADD KEY `k` (`a`)"},
		"(`a` int, KEY `k` (`a`)) ENGINE=MyISAM":                                                       nil,
	} {
		table, err := ParseTable("CREATE TABLE `t` " + definition)
		require.NoError(t, err)
		assert.Equal(t, later, indexStatements(table), definition)
	}
}

func TestAViewLosesOnlyItsOwnDatabasesName(t *testing.T) {
	for _, c := range []struct {
		printed, want string
		elsewhere     bool
	}{
		{"select `shop`.`id`,year(`shop`.`d`),extract(day from `shop`.`d`),'`shop`.`a`.`b`' from `shop`", "", false},
		{"select `shop`.`t`.`id`,`shop`.`f`(1) from (`shop`.`t` join `far`.`u`)",
			"select `t`.`id`,`f`(1) from (`t` join `far`.`u`)", true},
	} {
		const head = "CREATE VIEW `v` AS "
		local := UnqualifyView(head+c.printed, "shop")
		assert.Equal(t, head+cmp.Or(c.want, c.printed), local)
		assert.Equal(t, c.elsewhere, ReadsOtherDatabase(local), local)
	}
}
