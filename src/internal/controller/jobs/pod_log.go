package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// A pod has no API token, and reports only when it ends. What it has to say before then is read from the end of its log.

const (
	// LogPoll is how often to read the log of a Job that is at work.
	LogPoll = 10 * time.Second
	// logTimeout keeps a node that does not answer from holding up a reconcile.
	logTimeout = 2 * time.Second
	logLines   = 20
	logBytes   = 64 << 10
)

// LockWait returns a run's own words on the session that it is waiting for, or "" if it waits for none.
func (r *Runner) LockWait(ctx context.Context, o Observation) string {
	return lockWaitIn(r.jobTail(ctx, o))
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

// Progress returns the stage that a Job is in, and how far it has come, or "".
func (r *Runner) Progress(ctx context.Context, o Observation) string {
	return progressIn(r.jobTail(ctx, o))
}

func progressIn(tail []byte) (progress string) {
	for line := range bytes.Lines(tail) {
		var record struct {
			Stage   string `json:"stage"`
			Percent int    `json:"percent"`
		}
		if json.Unmarshal(line, &record) == nil && record.Stage != "" {
			progress = fmt.Sprintf("%s, %d%%", record.Stage, record.Percent)
		}
	}
	return progress
}

// StreamStatus returns the last that a streamer has said of itself, or nil.
func (r *Runner) StreamStatus(ctx context.Context, pod *corev1.Pod) *report.Stream {
	return streamStatusIn(r.tail(ctx, pod))
}

func streamStatusIn(tail []byte) (status *report.Stream) {
	for line := range bytes.Lines(tail) {
		var record map[string]json.RawMessage
		var next report.Stream
		if json.Unmarshal(line, &record) == nil && json.Unmarshal(record[report.StreamKey], &next) == nil {
			status = &next
		}
	}
	return status
}

func (r *Runner) jobTail(ctx context.Context, o Observation) []byte {
	var pods corev1.PodList
	err := r.client.List(ctx, &pods, client.InNamespace(o.Job.Namespace), client.MatchingFields{keyIndex: string(o.Job.UID)})
	pod := seq.Find(pods.Items, func(pod corev1.Pod) bool { return contract.MainState(&pod).Running != nil })
	if err != nil || pod.Name == "" {
		return nil
	}
	return r.tail(ctx, &pod)
}

// tail returns nil for a log that cannot be read, which fails nothing.
func (r *Runner) tail(ctx context.Context, pod *corev1.Pod) []byte {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	tail, err := r.pods.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: controller.MainContainer, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes)),
	}).DoRaw(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("a pod's log cannot be read", "pod", pod.Name, "cause", err.Error())
		return nil
	}
	return tail
}
