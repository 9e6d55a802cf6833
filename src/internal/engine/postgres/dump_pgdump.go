package postgres

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// filterMajor is the first pg_dump that reads its patterns from a file.
	filterMajor = 17
	// argumentBudget is how many bytes of names go on an older one's command line.
	argumentBudget = 400 << 10
	// namesPerPattern trades the number of pg_dump's catalog queries against the size of each regexp.
	namesPerPattern = 100
)

func (t tool) exclusionBudget() int {
	if t.major >= filterMajor {
		return math.MaxInt
	}
	return argumentBudget
}

// excludeFromArchive returns the patterns of the relations whose rows pg_dump must not take. Past
// the budget, it leaves the smallest plain tables to pg_dump and marks them InArchive; they are still
// read and summed.
func excludeFromArchive(tables []*sourceTable, sizes map[uint32]extent, budget int) []string {
	names := map[text][]string{}
	exclude := func(relations []relation) {
		for _, r := range relations {
			if len(names[r.Schema])%namesPerPattern == 0 {
				budget -= len(`--exclude-table-data="".`) + len(r.Schema)
			}
			names[r.Schema] = append(names[r.Schema], string(r.Name))
			budget -= len(r.Name) + len(`""|""()`)
		}
	}
	var plain []*sourceTable
	for _, t := range tables {
		exclude(t.omitted)
		if t.Binary && len(t.read) == 1 && t.read[0].OID == t.oid {
			plain = append(plain, t)
		} else {
			exclude(t.read)
		}
	}
	slices.SortStableFunc(plain, func(a, b *sourceTable) int { return cmp.Compare(sizes[b.oid].Bytes, sizes[a.oid].Bytes) })
	for _, t := range plain {
		if t.InArchive = budget <= 0; !t.InArchive {
			exclude(t.read)
		}
	}

	// Within quotes nothing is a wildcard, so no sequence or other table fits by accident.
	var patterns []string
	for _, schema := range slices.Sorted(maps.Keys(names)) {
		slices.Sort(names[schema])
		for group := range slices.Chunk(names[schema], namesPerPattern) {
			patterns = append(patterns, quote(schema)+"."+anyOf(group))
		}
	}
	return patterns
}

// anyOf returns a pattern for just these sorted names, in which what they begin with stands once. The
// server then finds them by its index, where it would try a plain list on every relation, at a cost
// that grows with the square of their number. Names are cut only after ASCII, in any encoding.
func anyOf(names []string) string {
	first, last := names[0], names[len(names)-1]
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] && (first[shared] < utf8.RuneSelf || len(names) == 1) {
		shared++
	}
	var pattern string
	if shared > 0 {
		pattern = quote(first[:shared])
	}
	if len(names) == 1 {
		return pattern
	}
	var branches []string
	for len(names) > 0 {
		branch := []string{names[0][shared:]}
		for _, name := range names[1:] {
			if head := branch[0]; head == "" || head[0] >= utf8.RuneSelf || head[0] != name[shared] {
				break
			}
			branch = append(branch, name[shared:])
		}
		branches, names = append(branches, anyOf(branch)), names[len(branch):]
	}
	return pattern + "(" + strings.Join(branches, "|") + ")"
}

// dumpArchive stores pg_dump's archive, which it takes in the leader's session. Subscriptions stay out: they
// hold a password, and a copy of one would compete for the original's replication slot.
func (d *dump) dumpArchive(ctx context.Context) (string, error) {
	args := []string{"--format=custom", "--compress=0", "--no-subscriptions", "--encoding=" + d.detail.Locale.Encoding}
	if len(d.configuration.filtered) > 0 {
		// This hides no row of an ordinary table: Holdfast reads all of those too, with row security off.
		args = append(args, "--enable-row-security")
	}
	var filter strings.Builder
	if d.pgDump.major >= filterMajor {
		args = append(args, "--filter=-")
		escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
		for _, pattern := range d.exclusions {
			filter.WriteString("exclude table_data " + escape.Replace(pattern) + "\n")
		}
	} else {
		for _, pattern := range d.exclusions {
			args = append(args, "--exclude-table-data="+pattern)
		}
	}
	name, err := d.sink.Put(ctx, "schema.dump", func(w io.Writer) error {
		cmd := d.pgDump.command(ctx, args...)
		cmd.Stdin = strings.NewReader(filter.String())
		return runInSession(ctx, d.leader, cmd, func() error {
			return cmd.pipe(func(archive io.Reader) error {
				_, err := io.Copy(w, archive)
				return err
			})
		})
	})
	if err != nil {
		return "", err
	}
	return name, d.snapshot.checkAllUnchanged(ctx, d.leader)
}
