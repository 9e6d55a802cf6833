package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/plugin"
)

// exitCodes are a promise to scripts: a code keeps its meaning.
var exitCodes = []struct {
	code    int
	meaning string
	reasons []fault.Reason
}{
	{1, "any other failure", nil},
	{2, "bad flags or input", []fault.Reason{fault.InvalidInput, fault.SecretMissing, fault.SecretInvalid, fault.NotMasked}},
	{3, "the server cannot be reached, or refuses", []fault.Reason{
		fault.Unreachable, fault.AuthenticationFailed, fault.PermissionDenied, fault.DatabaseMissing,
	}},
	{4, "the store failed", []fault.Reason{fault.StoreFailed, fault.StoreFull}},
	{5, "the backup is damaged, does not restore, or has other rows than its source", []fault.Reason{
		fault.Damaged, fault.Mismatch, fault.RestoreFailed,
	}},
	{6, "there is no such backup, or the time is outside the recovery window", []fault.Reason{fault.NoBackup, fault.OutsideWindow}},
	{7, "a backup must be named", []fault.Reason{fault.Ambiguous}},
	{8, "no key opens the backup", []fault.Reason{fault.KeyMissing}},
	{9, "the target exists, or is in use", []fault.Reason{fault.TargetExists, fault.TargetInUse}},
	{10, "another run holds the lock", []fault.Reason{fault.Locked}},
	{11, "a program, an extension or a feature is missing", []fault.Reason{
		fault.ToolMissing, fault.ToolTooOld, fault.MissingExtension, fault.Unsupported,
	}},
	{12, "timed out", []fault.Reason{fault.TimedOut}},
	{13, "kubectl holdfast: the cluster cannot be reached, or refuses", []fault.Reason{plugin.ClusterFailed}},
	{14, "kubectl holdfast: there is no such resource", []fault.Reason{plugin.NoResource}},
	{15, "kubectl holdfast: status found something wrong", []fault.Reason{plugin.Unhealthy}},
	{16, "kubectl holdfast: the member was not promoted", []fault.Reason{plugin.NotPromoted}},
	{17, "done, but some objects were left out", []fault.Reason{fault.Incomplete}},
	{18, "the archive is damaged, does not replay, or gives other rows than its source", []fault.Reason{fault.ReplayMismatch}},
	{130, "interrupted", []fault.Reason{fault.Interrupted}},
}

func exitCode(err error) int {
	for _, e := range exitCodes {
		if slices.Contains(e.reasons, fault.Of(err)) {
			return e.code
		}
	}
	return 1
}

func exitCodeHelp() string {
	lines := []string{"Exit codes:"}
	for _, e := range exitCodes {
		lines = append(lines, fmt.Sprintf("  %3d  %s", e.code, e.meaning))
	}
	return strings.Join(lines, "\n")
}
