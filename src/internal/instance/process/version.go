package process

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

var versionPattern = regexp.MustCompile(`(?:\(PostgreSQL\)|Ver) ([0-9][0-9.]*)`)

// CheckSeries fails unless a server program is of a major version. One of another would not start on the
// data, or would upgrade it unasked and for good.
func CheckSeries(program, series string) error {
	output, err := exec.Command(program, "--version").Output()
	if err != nil {
		return fmt.Errorf("the image has no %s that runs: %w", program, err)
	}
	m := versionPattern.FindSubmatch(output)
	if m == nil || !strings.HasPrefix(string(m[1])+".", series+".") {
		return fmt.Errorf("the image has %s, and version asks for %s; make pod.image and version agree", strings.Join(strings.Fields(string(output)), " "), series)
	}
	return nil
}
