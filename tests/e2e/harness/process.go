//go:build e2e

package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

type process struct {
	pid, parent int
	program     string
	// first says that it is process 1 of its container.
	first bool
}

func processesOf(container string) (processes []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if !strings.Contains(procFile(entry.Name(), "cgroup"), "/"+container) {
			continue
		}
		if p := readProcess(entry.Name()); p.pid > 1 {
			processes = append(processes, p)
		}
	}
	return processes
}

var (
	parentLine = regexp.MustCompile(`(?m)^PPid:\t(\d+)$`)
	firstLine  = regexp.MustCompile(`(?m)^NSpid:\t.*\t1$`)
)

func readProcess(pid string) (p process) {
	status := procFile(pid, "status")
	if parent := parentLine.FindStringSubmatch(status); parent != nil {
		p.pid, _ = strconv.Atoi(pid)
		p.parent, _ = strconv.Atoi(parent[1])
		p.program, _, _ = strings.Cut(procFile(pid, "cmdline"), "\x00")
		p.first = firstLine.MatchString(status)
	}
	return p
}

// procFile is empty for a process that has ended.
func procFile(pid, name string) string {
	content, _ := os.ReadFile(filepath.Join("/proc", pid, name))
	return string(content)
}
