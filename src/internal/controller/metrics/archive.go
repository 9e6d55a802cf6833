package metrics

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// archive is what a DatabaseBackup with point-in-time recovery says of it. Parts that it lacks so far are empty.
type archive struct {
	*v1alpha1.DatabaseBackup
	window   *v1alpha1.RecoveryWindow
	streamer *v1alpha1.StreamerStatus
}

func archiveFamilies() []family[*v1alpha1.DatabaseBackup] {
	return []family[*v1alpha1.DatabaseBackup]{
		ofArchive("holdfast_archive_end_timestamp_seconds", "How far the store has the log. Until it has any, when the streamer was started.",
			func(a archive) (float64, bool) { return a.orStart(a.window.To), true }),
		ofArchive("holdfast_archive_max_lag_seconds", "How often the log is meant to go to the store.",
			func(a archive) (float64, bool) { return a.Settings().PointInTime.Lag().Seconds(), true }),
		ofArchive("holdfast_archive_start_timestamp_seconds", "The earliest time that can be restored.",
			func(a archive) (float64, bool) { return microTimestamp(a.window.From) }),
		ofArchive("holdfast_archive_gaps", "How many gaps the recovery window has.",
			func(a archive) (float64, bool) { return float64(len(a.window.Gaps)), true }),
		ofArchive("holdfast_archive_last_gap_timestamp_seconds", "The end of the newest gap, or of log that has no base at all.", archive.lastGap),
		ofArchive("holdfast_archive_proven_timestamp_seconds", "The last snapshot that a replay reached with the source's rows.",
			func(a archive) (float64, bool) { return microTimestamp(a.window.ProvenTo) }),
		ofArchive("holdfast_archive_unproven_since_timestamp_seconds",
			"The later of the last proof and the start of the streamer or the schedule. Absent while suspended, and if runs cannot replay.",
			archive.unprovenSince),
		ofArchive("holdfast_archive_held_bytes", "Log that the server keeps because the archive lacks it.",
			func(a archive) (float64, bool) { return float64(a.streamer.HeldBytes), a.streamer.HeldLimitBytes > 0 }),
		ofArchive("holdfast_archive_held_limit_bytes", "Where the server gives that log up.",
			func(a archive) (float64, bool) {
				return float64(a.streamer.HeldLimitBytes), a.streamer.HeldLimitBytes > 0
			}),
	}
}

func ofArchive(name, help string, value func(archive) (float64, bool)) family[*v1alpha1.DatabaseBackup] {
	return gauge(name, help, func(b *v1alpha1.DatabaseBackup) (float64, bool) {
		if b.Settings().PointInTime == nil || b.Status.Streamer == nil || b.Status.DatabasePaused {
			return 0, false
		}
		return value(archive{b, cmp.Or(b.Status.RecoveryWindow, &v1alpha1.RecoveryWindow{}), b.Status.Streamer})
	})
}

func microTimestamp(t *metav1.MicroTime) (float64, bool) {
	if t.IsZero() {
		return 0, false
	}
	return float64(t.Unix()), true
}

func (a archive) orStart(t *metav1.MicroTime) float64 {
	seconds, _ := microTimestamp(t)
	return max(seconds, float64(a.streamer.Since.Unix()))
}

func (a archive) lastGap() (float64, bool) {
	if gaps := a.window.Gaps; len(gaps) > 0 {
		return microTimestamp(&gaps[len(gaps)-1].To)
	}
	end, archived := microTimestamp(a.window.To)
	// The first run is given the time to take its base.
	return end, archived && a.window.From == nil && a.Status.LastRun != nil && a.Status.LastRun.Time.After(a.streamer.Since.Time)
}

func (a archive) unprovenSince() (float64, bool) {
	impossible := slices.ContainsFunc(a.Status.Warnings, func(w v1alpha1.Problem) bool { return w.Reason == string(fault.ReplayImpossible) })
	return max(a.orStart(a.window.ProvenTo), waitingSince(a.DatabaseBackup, nil)), !impossible && !a.Spec.Suspend
}
