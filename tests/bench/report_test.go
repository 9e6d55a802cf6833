//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

const mebibyte = 1 << 20

var heading sync.Once

// publish prints a Markdown table and appends it to bin/bench.md. One without a title continues the last.
func publish(t *testing.T, title string, header []string, rows ...[]string) {
	t.Helper()
	var text strings.Builder
	heading.Do(func() { text.WriteString(describeRun(t)) })
	if title != "" {
		fmt.Fprintf(&text, "### %s\n\n", title)
	}
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Println(text.String())
	file, err := os.OpenFile(builtProgram(t, "bench.md"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	require.NoError(t, err)
	defer file.Close()
	_, err = fmt.Fprintln(file, text.String())
	require.NoError(t, err)
}

func builtProgram(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), "bin", name)
}

func describeRun(t *testing.T) string {
	memory, _ := strconv.ParseFloat(procValue("meminfo", `MemTotal:\s*(\d+)`), 64)
	text := fmt.Sprintf("## %s\n\n%d cores of %s, %.0f GiB, Linux %s, %s. Medians of %d, at scale %g.",
		time.Now().UTC().Format("2006-01-02 15:04 UTC"), runtime.NumCPU(), procValue("cpuinfo", `model name\s*: (.*)`),
		memory/mebibyte, procValue("sys/kernel/osrelease", `(.*)`), runtime.Version(), runs(), *scale)
	if *scale < 1 || runs() < 3 {
		text += " **This is a smoke run, and its figures mean nothing.**"
	}
	return text + "\n\n" + versionOf(t, builtProgram(t, "holdfast"), "--version") + "\n\n"
}

func procValue(file, pattern string) string {
	text, _ := os.ReadFile(filepath.Join("/proc", file))
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "(unknown)"
}

func versionOf(t *testing.T, program, flag string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, flag).Output()
	require.NoError(t, err, program)
	line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return strings.Join(strings.Fields(strings.TrimPrefix(line, filepath.Dir(program)+"/")), " ")
}

func publishVersions(t *testing.T, title string, programs ...string) {
	t.Helper()
	var rows [][]string
	for _, program := range programs {
		rows = append(rows, []string{filepath.Base(program), versionOf(t, program, "--version")})
	}
	publish(t, title, []string{"Program", "Version"}, rows...)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// publishCase gives what each candidate took, and then the comparisons.
func publishCase(t *testing.T, title string, results []*result, comparisons ...[]string) {
	t.Helper()
	var rows [][]string
	for _, r := range results {
		rows = append(rows, []string{
			r.name, fmt.Sprintf("%.2f s", r.seconds()), fmt.Sprintf("%.2f to %.2f s", slices.Min(r.wall), slices.Max(r.wall)),
			measured("%.2f s", median(r.cpu)), measured("%.0f MiB", r.peak/mebibyte), measured("%.1f MiB", r.stored/mebibyte),
		})
	}
	publish(t, title, []string{"Program", "Median", "Range", "Client's CPU", "Client's peak RSS", "Stored"}, rows...)
	publish(t, "", []string{"Holdfast's", "Figure", "Target", "Result"}, comparisons...)
}

func measured(format string, value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// speedup compares with a peer that Holdfast has no target against.
func speedup(ours, peer *result) []string {
	return []string{"speed against " + peer.name, fmt.Sprintf("%.2fx", peer.seconds()/ours.seconds()), "", ""}
}

func speedupAtLeast(target float64, ours, peer *result) []string {
	return append(speedup(ours, peer)[:2], fmt.Sprintf("at least %gx", target), verdict(peer.seconds()/ours.seconds() >= target))
}

func ratioAtMost(target float64, what string, ratio float64) []string {
	return []string{what, fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("at most %gx", target), verdict(ratio <= target)}
}

func timeAtMost(target float64, ours, peer *result) []string {
	return ratioAtMost(target, "time against "+peer.name, ours.seconds()/peer.seconds())
}

func shareOfBaseline(ours, baseline *result) []string {
	return []string{"share of the floor's speed", fmt.Sprintf("%.0f%%", 100*baseline.seconds()/ours.seconds()), "", ""}
}

func memoryTarget(ours *result) []string {
	const limit = 128
	peak := ours.peak / mebibyte
	return []string{"peak RSS", fmt.Sprintf("%.0f MiB", peak), fmt.Sprintf("under %d MiB", limit), verdict(peak < limit)}
}
