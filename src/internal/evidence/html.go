package evidence

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

//go:embed page.html
var pageSource string

// WriteHTML writes a report as one page, which has no script and asks for nothing else.
func WriteHTML(to io.Writer, r Report) error {
	t, err := template.New("page").Funcs(template.FuncMap{"join": strings.Join, "dayOfMonth": dayOfMonth}).Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(to, page{newWording(r)})
}

type page struct{ wording }

var stateNames = map[State]string{
	Verified: "verified", Good: "good, but not verified", Failed: "only failed runs", None: "no run", Unrecorded: "not recorded",
}

func (page) StateName(s State) string { return stateNames[s] }

func (page) States() []State { return []State{Verified, Good, Failed, None, Unrecorded} }

func (p page) Tooltip(d Day) string {
	text := d.Date + ": " + stateNames[d.State]
	if d.Backups > 0 {
		text += "; " + english.Plural(d.Backups, "good backup", "") + ", " + p.Size(d.Bytes)
	}
	if d.FailedRuns > 0 {
		text += "; " + english.Plural(d.FailedRuns, "run", "") + " failed"
	}
	return text
}

// The area of a plot within its picture, in the picture's units.
const (
	plotLeft, plotWidth = 84.0, 860.0
	plotTop, plotHeight = 12.0, 150.0
)

// plot has a bar for each day that has a value, so that a gap shows as one.
type plot struct {
	Title          string
	Bars           []bar
	XTicks, YTicks []tick
}

type bar struct {
	X, Y, Width, Height float64
	Tooltip             string
}

type tick struct {
	At    float64
	Label string
}

func (p page) Plots() []plot {
	var sizeSteps []float64
	for step := 1.0; step < math.MaxInt64/2; step *= 2 {
		sizeSteps = append(sizeSteps, step)
	}
	timeSteps := []float64{0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400}
	return []plot{
		p.plot("Size of a backup", sizeSteps, func(d Day) float64 { return float64(d.Bytes) }, func(v float64) string { return p.Size(int64(v)) }),
		p.plot("Time of a restore test", timeSteps, func(d Day) float64 { return d.RestoreSeconds }, p.Duration),
	}
}

// plot takes the round distances at which the lines of its grid may stand.
func (p page) plot(title string, steps []float64, valueOf func(Day) float64, label func(float64) string) plot {
	const mostLines, widestBar = 4, 40
	out, highest := plot{Title: title}, 0.0
	for _, d := range p.Days {
		highest = max(highest, valueOf(d))
	}
	if highest <= 0 {
		return out
	}
	step := highest / mostLines
	if i := slices.IndexFunc(steps, func(round float64) bool { return round >= step }); i >= 0 {
		step = steps[i]
	}
	lines := math.Ceil(highest / step)
	y := func(value float64) float64 { return round(plotTop + plotHeight*(1-value/(lines*step))) }
	out.YTicks = []tick{{y(0), "0"}}
	for line := 1.0; line <= lines; line++ {
		out.YTicks = append(out.YTicks, tick{y(line * step), label(line * step)})
	}
	slot := plotWidth / float64(len(p.Days))
	width := min(slot, max(slot-1, 3), widestBar)
	for i, d := range p.Days {
		if v := valueOf(d); v > 0 {
			x := plotLeft + float64(i)*slot + (slot-width)/2
			out.Bars = append(out.Bars, bar{round(x), y(v), round(width), round(y(0) - y(v)), fmt.Sprintf("%s: %s", d.Date, label(v))})
		}
	}
	out.XTicks = p.dateTicks(slot)
	return out
}

// dateTicks names months in a long report, and days in a short one.
func (p page) dateTicks(slot float64) (ticks []tick) {
	const labelWidth, mostDays = 62, 90
	for i, d := range p.Days {
		date, _ := time.Parse(time.DateOnly, d.Date)
		next := tick{round(plotLeft + (float64(i)+0.5)*slot), date.Format("2 Jan")}
		if len(p.Days) > mostDays {
			next.Label = date.Format("Jan 2006")
		}
		if (len(p.Days) <= mostDays || date.Day() == 1) && (len(ticks) == 0 || next.At-ticks[len(ticks)-1].At >= labelWidth) {
			ticks = append(ticks, next)
		}
	}
	return ticks
}

func round(units float64) float64 { return math.Round(units*100) / 100 }
