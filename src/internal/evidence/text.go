package evidence

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

// mostEvents is how many of the latest events the text lists.
const mostEvents = 20

// WriteText writes a report as tables, with a line for each month.
func WriteText(to io.Writer, r Report) error {
	w, out := newWording(r), tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	if len(r.Days) == 0 {
		fmt.Fprintf(out, "Nothing is recorded in %s up to %s.\n", printable(r.Repository), w.When(r.To))
		return out.Flush()
	}
	fmt.Fprintf(out, "%s, from %s to %s (%s)\n\n", printable(r.Repository), w.When(r.From), w.When(r.To), w.TimeZone)
	for _, f := range w.Facts() {
		fmt.Fprintf(out, "%s:\t%s (%s)\n", f.Label, f.Value, f.Detail)
	}
	for _, caveat := range w.Caveats() {
		fmt.Fprintln(out, printable(caveat))
	}
	fmt.Fprint(out, "\nMONTH\tDAYS\tVERIFIED\tSIZE\tLONGEST RESTORE\n")
	for _, m := range w.Months() {
		calendar, most := strings.Repeat(" ", dayOfMonth(m.Days[0])-1), Day{}
		for _, d := range m.Days {
			calendar, most.Bytes, most.RestoreSeconds = calendar+symbols[d.State], max(most.Bytes, d.Bytes), max(most.RestoreSeconds, d.RestoreSeconds)
		}
		fmt.Fprintf(out, "%s\t%s\t%d of %d\t%s\t%s\n", m.Name, calendar, strings.Count(calendar, symbols[Verified]), len(m.Days),
			w.Size(most.Bytes), w.Duration(most.RestoreSeconds))
	}
	fmt.Fprintln(out, legend)
	if len(r.Gaps) > 0 {
		fmt.Fprint(out, "\nGAP FROM\tTO\tLENGTH\tCAUSE\n")
	}
	for _, g := range r.Gaps {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", w.When(g.From), w.End(g), w.Length(g.Span), printable(w.Cause(g)))
	}
	w.writeEvents(out)
	return out.Flush()
}

func (w wording) writeEvents(out io.Writer) {
	if len(w.Events) > 0 {
		fmt.Fprint(out, "\nTIME\tEVENT\tBACKUP\tREASON\n")
	}
	skipped := max(len(w.Events)-mostEvents, 0)
	for _, e := range w.Events[skipped:] {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", w.When(e.Time), printable(w.What(e)), printable(e.Backup), printable(string(e.Reason)))
	}
	if skipped > 0 {
		fmt.Fprintf(out, "The JSON and the HTML have %d earlier events too.\n", skipped)
	}
}

// printable keeps what is stored from steering a terminal.
func printable(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}
