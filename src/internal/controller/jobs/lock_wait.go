package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

const (
	// LockWaitPoll is how often to ask LockWait about a Job that is at work.
	LockWaitPoll = 10 * time.Second
	// logTimeout keeps a node that does not answer from holding up a reconcile.
	logTimeout = 2 * time.Second
	logLines   = 20
	logBytes   = 64 << 10
)

// LockWait returns a run's own words on the session that it is waiting for, or "" if it waits for none. It reads them
// from the end of the log, since a Job has no API token. A log that cannot be read fails nothing.
func (r *Runner) LockWait(ctx context.Context, o Observation) string {
	var pods corev1.PodList
	err := r.client.List(ctx, &pods, client.InNamespace(o.Job.Namespace), client.MatchingFields{keyIndex: string(o.Job.UID)})
	pod := seq.Find(pods.Items, func(pod corev1.Pod) bool { return contract.MainState(&pod).Running != nil })
	if err != nil || pod.Name == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	tail, err := r.pods.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: controller.MainContainer, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes)),
	}).DoRaw(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("the log of a run cannot be read", "pod", pod.Name, "cause", err.Error())
		return ""
	}
	return lockWaitIn(tail)
}

func lockWaitIn(tail []byte) (wait string) {
	for line := range bytes.Lines(tail) {
		var record map[string]string
		_ = json.Unmarshal(line, &record) // a line that is no record, or a value that is no string, tells of no wait
		switch record[fault.LockWaitKey] {
		case fault.LockWaitOngoing:
			wait = record["msg"]
		case fault.LockWaitOver:
			wait = ""
		}
	}
	return wait
}
