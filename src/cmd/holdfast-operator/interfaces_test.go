package main

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/tests/testenv"
)

func TestTheFlagsOfEveryReleaseAreKept(t *testing.T) {
	t.Parallel()
	flags := flag.NewFlagSet("holdfast-operator", flag.ContinueOnError)
	_, err := parseOptions(flags, []string{"--image", "holdfast"})
	require.NoError(t, err)
	var lines []string
	flags.VisitAll(func(f *flag.Flag) {
		// The default of --kinds is all of them, and so grows.
		if f.Name != "kinds" {
			lines = append(lines, fmt.Sprintf("--%s takes %T, by default %q", f.Name, f.Value, f.DefValue))
		}
	})
	for _, kind := range kindNames() {
		lines = append(lines, "--kinds takes "+kind)
	}
	testenv.KeepsInterface(t, "operator-flags", lines)
}
