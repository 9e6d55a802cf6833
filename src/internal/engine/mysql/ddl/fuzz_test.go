package ddl

import (
	"slices"
	"testing"
)

// FuzzStatement checks that no statement makes the parser or a rewrite panic, as a backup may hold any text.
func FuzzStatement(f *testing.F) {
	for _, seed := range []string{
		orders,
		"CREATE TABLE `t` (\n`a` int DEFAULT nextval(`shop`.`s`),\n`g` int GENERATED ALWAYS AS ((`a` + 1)),\nKEY `k` (`g`)\n)" +
			" ENGINE=MyISAM DATA DIRECTORY='/d' /*!50100 PARTITION BY HASH (`a`) (PARTITION p TABLESPACE `x`) */",
		"CREATE DEFINER=`a`@`%` VIEW `v` AS select `shop`.`t`.`id` from (`shop`.`t` join `far`.`u`)",
		"CREATE TRIGGER shop.stamp BEFORE INSERT ON shop.T FOR EACH ROW SET @a = 1 -- comment",
		"CREATE EVENT `e` ON SCHEDULE EVERY 1 DAY ON COMPLETION NOT PRESERVE ENABLE DO SELECT 1",
		"/*!50003 RENAME */ TABLE a TO far.b, c TO a",
	} {
		f.Add(seed)
	}
	rewrites := []Rewrite{
		RemoveOptions("DATA DIRECTORY", "TABLESPACE"), RemovePartitions, RemoveAllOptions, SetEngine("InnoDB"),
		UseBinaryCollation, DeferIndexes, DemotePrimaryKey, AddPrimaryKey, RemoveGeneratedColumns,
		RewriteColumns(CutSRID), RewriteColumns(CutDefault), RewriteColumns(CutComputedDefault),
	}
	f.Fuzz(func(t *testing.T, sql string) {
		end := 0
		for _, token := range Tokenize(sql) {
			if token.Start < end || token.Text == "" || token.Text != sql[token.Start:token.End] {
				t.Fatalf("the token %+v is not a piece of the statement after byte %d", token, end)
			}
			end = token.End
		}
		if change, ok := ParseChange(sql, "shop"); ok {
			change.Lower()
		}
		CutDefiner(sql)
		CutSequenceDefaults(sql, "shop", "t")
		DisableEvent(sql)
		KeyNamedIn(sql)
		ReadsOtherDatabase(UnqualifyView(sql, "shop"))
		SetTriggerTable(UnqualifyTrigger(sql, "shop"), "t")

		parsed, err := ParseTable(sql)
		if err != nil {
			return
		}
		for _, key := range parsed.ForeignKeys() {
			parsed.IndexFor(key)
		}
		for _, rewrite := range rewrites {
			table := parsed
			table.Parts = slices.Clone(parsed.Parts)
			table = rewrite(table, "Unknown collation: 'utf8mb4_0900_ai_ci'")
			table.Create("t", true)
			for _, part := range slices.Concat(table.DeferredParts(false)...) {
				part.Identify()
			}
		}
	})
}
