package databasebackup

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
)

// A Job reads the whole window from the store. Between Jobs the streamer moves its end, and tells when the log has broken.

const reasonArchiveLagging = "ArchiveLagging"

// lagSlack is how long a streamer may be behind on top of twice its maxLag. It covers an idle server and a failover.
const lagSlack = 3 * time.Minute

func microTime(t time.Time) *metav1.MicroTime {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewMicroTime(t.Truncate(time.Microsecond)))
}

// recordWindow takes nil from a Job that has not read the archive.
func (s reconcileState) recordWindow(w *report.Window) {
	if w == nil {
		return
	}
	window := &v1alpha1.RecoveryWindow{From: microTime(w.From), To: microTime(w.To), ProvenTo: microTime(w.ProvenTo), Stretch: w.Stretch}
	for _, gap := range w.Gaps {
		window.Gaps = append(window.Gaps, v1alpha1.Gap{From: metav1.NewMicroTime(gap.From), To: metav1.NewMicroTime(gap.To)})
	}
	s.Status.RecoveryWindow = window
}

// recordStream takes nil if the streamer's log could not be read. The window's end then stays, and so comes to lag.
func (s reconcileState) recordStream(stream *report.Stream) {
	if stream == nil {
		return
	}
	streamer := s.Status.Streamer
	streamer.Slot, streamer.HeldBytes, streamer.HeldLimitBytes = cmp.Or(stream.Slot, streamer.Slot), stream.HeldBytes, stream.MostHeldBytes
	if db := s.database; db != nil && db.Spec.Engine == endpoint.MySQL {
		streamer.HeldLimitBytes = contract.BinaryLogLimit(cmp.Or(db.Status.Storage, &db.Spec.Storage).Value()) // only its agents know of a limit
	}
	if streamer.Failure = nil; stream.Failure != nil {
		streamer.Failure = new(jobs.ProblemOf(*stream.Failure))
	}
	window, to := cmp.Or(s.Status.RecoveryWindow, &v1alpha1.RecoveryWindow{}), microTime(stream.To)
	if stream.Stretch == "" || to == nil || window.To != nil && !window.To.Before(to) {
		return
	}
	switch gap := window.OpenGap(); {
	case gap != nil:
		gap.To = *to
	case stream.Stretch != window.Stretch && window.From != nil:
		window.Gaps = append(window.Gaps, v1alpha1.Gap{From: *cmp.Or(microTime(stream.BrokeAt), window.To), To: *to})
	}
	streamer.Stretch, window.To, s.Status.RecoveryWindow = stream.Stretch, to, window
}

// requestBase starts one run for each stretch of log that has no base, since none of it can be restored until then.
func (s reconcileState) requestBase() {
	status, streamer := &s.Status, s.Status.Streamer
	if stretch := streamer.Stretch; status.RecoveryWindow == nil || stretch == "" || stretch == status.RecoveryWindow.Stretch ||
		stretch == streamer.StretchWithRun || s.Suspended() || status.PendingRun != nil || s.activeJob(jobs.RoleRun) != nil {
		return
	}
	streamer.StretchWithRun = streamer.Stretch
	status.PendingRun = &v1alpha1.PendingRun{Job: jobs.Name(s.owner(), jobs.RoleRun, streamer.Stretch, jobs.NameOf(status.LastRun)), OnDemand: true}
}

func (s reconcileState) archiveProblem() *v1alpha1.Problem {
	streamer, window := s.Status.Streamer, s.Status.RecoveryWindow
	if streamer == nil || s.Spec.PointInTime == nil || s.awaitedDatabase() != nil {
		return nil
	}
	end := streamer.Since.Time
	if window != nil && window.To != nil && window.To.After(end) {
		end = window.To.Time
	}
	switch {
	case jobs.FailedFor(streamer.Failure, fault.StoreFull):
		return streamer.Failure
	case s.now.Sub(end) > 2*s.Spec.PointInTime.Lag()+lagSlack:
		cause := cmp.Or(streamer.Failure, &v1alpha1.Problem{Message: "see `kubectl logs deployment/" + s.streamerName() + "`"})
		return controller.Problemf(reasonArchiveLagging, "the streamer has stored no log since %s: %s",
			end.UTC().Format(time.RFC3339), cause.Message)
	case window.OpenGap() != nil:
		return controller.Problemf(string(fault.ArchiveGap), "nothing after %s can be restored until a run has taken a base",
			window.OpenGap().From.UTC().Format(time.RFC3339))
	}
	return nil
}
