package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

func (k *kubectl) newStatus() *cobra.Command {
	var everywhere bool
	cmd := &cobra.Command{
		Use:               "status [NAME]",
		Short:             "Show the members of Databases, the last good and the last verified backups, and what is wrong",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: k.completion(statusNames),
		RunE: k.work(func(ctx context.Context, c *plugin.Cluster, args []string) error {
			name, scope := strings.Join(args, ""), "Namespace "+c.Namespace
			if everywhere {
				if name != "" {
					return fault.Errorf(fault.InvalidInput, "a name means something only in one namespace; drop it or --all-namespaces")
				}
				c.Namespace, scope = "", "The cluster"
			}
			overview, err := c.Overview(ctx, name)
			if err != nil {
				return err
			}
			if k.format.json {
				return cmp.Or(printJSON(k.out, overview), overview.Err())
			}
			if name != "" {
				scope = ""
			}
			printOverview(k.out.results(), overview, scope, time.Now())
			return overview.Err()
		}),
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "cover all namespaces")
	return cmd
}

// statusNames offers one kind also if the other cannot be listed.
func statusNames(ctx context.Context, c *plugin.Cluster, args []string) ([]string, error) {
	databases, databasesErr := databaseNames(ctx, c, args)
	backups, backupsErr := backupNames(ctx, c, args)
	return slices.Compact(slices.Sorted(slices.Values(append(databases, backups...)))), errors.Join(databasesErr, backupsErr)
}

// fact is one line about a resource. One without a value is left out.
type fact struct{ label, value string }

// printOverview takes no scope for an overview of one name.
func printOverview(w io.Writer, o plugin.Overview, scope string, now time.Time) {
	sections := seq.Map(o.Databases, databaseSection)
	if len(o.Backups) == 0 && scope != "" {
		sections = append(sections, scope+" has no DatabaseBackup.\n")
	}
	for _, b := range o.Backups {
		databases, headline, next := strings.Join(b.Databases, ", "), "healthy", "not scheduled"
		if more := b.DatabaseCount - len(b.Databases); more > 0 {
			databases += fmt.Sprintf(" and %d more", more)
		}
		switch {
		case b.Incomplete && len(b.Problems) == 1:
			headline = "incomplete"
		case len(b.Problems) > 0:
			headline = "needs attention"
		case b.Suspended:
			headline = "suspended"
		case b.LastGood == nil:
			headline = "no backup yet"
		}
		if b.Suspended {
			next = "none while suspended"
		}
		sections = append(sections, section(v1alpha1.DatabaseBackupKind, b.State, headline, append([]fact{
			{"Databases", cmp.Or(databases, "not known yet")},
			{"Repository", b.Repository},
			{"Last good", when(b.LastGood, now, "none")},
			{"Last verified", when(b.LastVerified, now, "none")},
			{"Next run", when(b.NextRun, now, next)},
		}, windowFacts(b.RecoveryWindow, now)...)...))
	}
	for _, r := range o.Restores {
		headline := "under way"
		switch {
		case r.Failed:
			headline = "failed"
		case r.Incomplete:
			headline = "incomplete"
		case len(r.Problems) > 0:
			headline = "held up"
		}
		sections = append(sections, section(v1alpha1.DatabaseRestoreKind, r.State, headline,
			fact{"From", r.From}, fact{"Backup", r.BackupID}, fact{"Created", when(&r.Created, now, "")}))
	}
	for _, c := range o.Copies {
		headline := "healthy"
		if len(c.Problems) > 0 {
			headline = "needs attention"
		}
		sections = append(sections, section(v1alpha1.DatabaseCopyKind, c.State, headline, fact{"From", c.From},
			fact{"Last copy", when(c.LastCopy, now, "none")}, fact{"Backup", c.BackupID}, fact{"Next copy", when(c.NextCopy, now, "not scheduled")}))
	}
	sections = append(sections, seq.Map(o.Apps, appSection)...)
	fmt.Fprint(w, strings.Join(sections, "\n"))
}

// windowFacts gives each time in full, so that it can be pasted after --at.
func windowFacts(w *v1alpha1.RecoveryWindow, now time.Time) []fact {
	if w == nil {
		return nil
	}
	exact := func(t metav1.MicroTime) string { return t.UTC().Format(time.RFC3339Nano) }
	withAge := func(t *metav1.MicroTime, absent string) string {
		if t == nil {
			return absent
		}
		return exact(*t) + " (" + humanize.RelTime(t.Time, now, "ago", "from now") + ")"
	}
	gaps := seq.Map(w.Gaps, func(gap v1alpha1.Gap) string { return exact(gap.From) + " to " + exact(gap.To) })
	return []fact{
		{"Restores from", withAge(w.From, "no time yet, as there is no base")},
		{"Archived to", withAge(w.To, "nothing yet")},
		{"Proven to", withAge(w.ProvenTo, "not proven")},
		{"Gaps", strings.Join(gaps, "\n")},
	}
}

func appSection(app plugin.AppState) string {
	headline, migration := "healthy", ""
	if len(app.Problems) > 0 {
		headline = "needs attention"
	} else if len(app.Notes) > 0 {
		headline = "under way"
	}
	if m := app.Migration; m != nil {
		migration = fmt.Sprintf("to %s: %s", m.Image, m.Phase)
		if m.BackupID != "" {
			migration += ", after backup " + m.BackupID
		}
	}
	return section(v1alpha1.AppInstanceKind, app.State, headline,
		fact{"Image", cmp.Or(app.Image, "none yet")},
		fact{"Ready", fmt.Sprintf("%d of %d", app.ReadyReplicas, app.Replicas)},
		fact{"Migration", migration})
}

func databaseSection(db plugin.DatabaseState) string {
	headline := cmp.Or(string(db.Phase), "not seen by the operator yet")
	if len(db.Problems) > 0 {
		headline = "needs attention"
	} else if db.Phase == v1alpha1.DatabaseHealthy {
		headline = "healthy"
	}
	members := seq.Map(db.Members, func(m v1alpha1.MemberStatus) string { return m.Name + ": " + describeMember(m) })
	return section(v1alpha1.DatabaseKind, db.State, headline,
		fact{"Version", db.Version},
		fact{"Primary", cmp.Or(db.Primary, "none")},
		fact{"Ready", fmt.Sprintf("%d of %d", db.ReadyReplicas, db.Replicas)},
		fact{"Members", strings.Join(members, "\n")})
}

func describeMember(m v1alpha1.MemberStatus) string {
	parts := []string{m.Role}
	if !m.Ready {
		parts = append(parts, "not ready")
	}
	if m.LagBytes > 0 || m.LagSeconds > 0 {
		parts = append(parts, fmt.Sprintf("%s and %ds behind", size(m.LagBytes), m.LagSeconds))
	}
	if m.TotalBytes > 0 {
		parts = append(parts, size(m.FreeBytes)+" free")
	}
	if m.Outdated {
		parts = append(parts, "outdated")
	}
	return strings.Join(parts, ", ")
}

// section lays out a resource of any kind.
func section(kind string, s plugin.State, headline string, facts ...fact) string {
	const indent = "\n                  "
	for _, p := range s.Problems {
		facts = append(facts, fact{"Problem", p.Message + " (" + p.Reason + ")"})
	}
	for _, w := range s.Warnings {
		facts = append(facts, fact{"Warning", w.Message + " (" + w.Reason + ")"})
	}
	for _, note := range s.Notes {
		facts = append(facts, fact{"Note", note})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s/%s: %s\n", kind, s.Namespace, s.Name, headline)
	for _, f := range facts {
		if f.value != "" {
			fmt.Fprintf(&text, "  %-15s %s\n", f.label+":", strings.ReplaceAll(f.value, "\n", indent))
		}
	}
	return text.String()
}

func when(t *metav1.Time, now time.Time, absent string) string {
	if t == nil {
		return absent
	}
	return t.UTC().Format(time.RFC3339) + " (" + humanize.RelTime(t.Time, now, "ago", "from now") + ")"
}
