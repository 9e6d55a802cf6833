package plugin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller/contract"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/job/report"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// List returns the whole catalog, as the JSON that `holdfast list` prints.
func (c *Cluster) List(ctx context.Context, b *v1alpha1.DatabaseBackup, timeout time.Duration) ([]byte, error) {
	return c.resultInLog(ctx, b, catalogJob{command: job.CommandList, timeout: timeout}, job.ListPrefix)
}

// Report returns the JSON that `holdfast report` prints.
func (c *Cluster) Report(ctx context.Context, b *v1alpha1.DatabaseBackup, want job.Report, timeout time.Duration) ([]byte, error) {
	return c.resultInLog(ctx, b, catalogJob{command: job.CommandReport, report: want, timeout: timeout}, job.ReportPrefix)
}

func (c *Cluster) resultInLog(ctx context.Context, b *v1alpha1.DatabaseBackup, e catalogJob, prefix string) (result []byte, err error) {
	err = c.runCatalogJob(ctx, b, e, func(pod string) error {
		log, err := c.core.Get().Namespace(c.Namespace).Resource("pods").Name(pod).SubResource("log").
			Param("container", contract.MainContainer).Timeout(requestTimeout).Do(ctx).Raw()
		if err != nil {
			return explain(ctx, err)
		}
		for line := range bytes.Lines(log) {
			if rest, ok := bytes.CutPrefix(line, []byte(prefix)); ok {
				result = rest
				return nil
			}
		}
		return fault.Errorf(PodFailed, "the log of pod %s does not hold the %s", pod, e.command)
	})
	return result, err
}

// SetPinned pins or unpins a backup, and has the operator read the repository again.
func (c *Cluster) SetPinned(ctx context.Context, b *v1alpha1.DatabaseBackup, id string, pinned bool, timeout time.Duration) error {
	e := catalogJob{command: job.CommandUnpin, backupID: id, timeout: timeout}
	if pinned {
		e.command = job.CommandPin
	}
	if err := c.runCatalogJob(ctx, b, e, func(string) error { return nil }); err != nil {
		return err
	}
	if _, err := c.request(ctx, b.Name, fluxmeta.ReconcileRequestAnnotation); err != nil {
		c.log.Warn("the status will not show this before the next run: " + err.Error())
	}
	return nil
}

// runCatalogJob runs the Job, and if that succeeds, calls read before the pod is deleted.
func (c *Cluster) runCatalogJob(ctx context.Context, b *v1alpha1.DatabaseBackup, e catalogJob, read func(pod string) error) error {
	cronJob, err := c.cronJobOf(ctx, b)
	if err != nil {
		return err
	}
	j, err := e.build(b, cronJob)
	if err != nil {
		return err
	}
	err = c.send(ctx, c.batch.Post().Body(j), "jobs", j)
	if err == nil || ctx.Err() != nil {
		defer c.deleteJob(context.WithoutCancel(ctx), j.Name)
	}
	if err != nil {
		return err
	}
	pod, err := c.awaitJob(ctx, j, e.command == job.CommandWait)
	if err != nil {
		return err
	}
	return read(pod)
}

func (c *Cluster) cronJobOf(ctx context.Context, b *v1alpha1.DatabaseBackup) (*batchv1.CronJob, error) {
	var list batchv1.CronJobList
	if err := c.send(ctx, c.batch.Get().Param("labelSelector", contract.KindLabel+"="+v1alpha1.DatabaseBackupKind),
		"cronjobs", &list); err != nil {
		return nil, err
	}
	cronJob := seq.Find(list.Items, func(j batchv1.CronJob) bool { return metav1.IsControlledBy(&j, b) })
	if cronJob.Name == "" {
		return nil, fault.Errorf(NoResource, "DatabaseBackup %q has no CronJob, which tells how to reach its repository: %s",
			b.Name, cmp.Or(b.Status.Summary, operatorSilent))
	}
	if b.Status.ObservedGeneration != b.Generation {
		c.log.Warn("the operator has not seen the latest spec, so this goes by an earlier one")
	}
	return &cronJob, nil
}

func (c *Cluster) deleteJob(ctx context.Context, name string) {
	request := c.batch.Delete().Name(name).Param("propagationPolicy", string(metav1.DeletePropagationBackground))
	if err := c.send(ctx, request, "jobs", nil); err != nil && !apierrors.IsNotFound(err) {
		c.log.Warn(fmt.Sprintf("Job %s stays until it expires: %v", name, err))
	}
}

// awaitJob returns the name of a Job's pod once that has reported success, or with untilRunning, once it runs.
func (c *Cluster) awaitJob(ctx context.Context, j *batchv1.Job, untilRunning bool) (string, error) {
	n := progressLog{log: c.log}
	for sleepOnePoll(ctx) {
		var pods corev1.PodList
		err := c.send(ctx, c.core.Get().Param("labelSelector", batchv1.ControllerUidLabel+"="+string(j.UID)), "pods", &pods)
		if err == nil && len(pods.Items) == 0 {
			err = c.failIfPodless(ctx, j)
		}
		if err != nil && ctx.Err() == nil {
			return "", err
		}
		if len(pods.Items) == 0 {
			continue
		}
		pod := &pods.Items[0]
		r, err := outcomeOf(pod)
		if err != nil {
			return "", err
		}
		if r != nil {
			for _, w := range r.Warnings {
				c.log.Warn(w.Message, "reason", string(w.Reason))
			}
			return pod.Name, nil
		}
		if untilRunning && contract.MainState(pod).Running != nil {
			return pod.Name, nil
		}
		if pod.Status.Phase == corev1.PodPending {
			if warning := c.lastWarning(ctx, pod); warning != "" {
				n.show(blocked("pod %s has not started: %s", pod.Name, warning))
			}
		}
	}
	return "", n.timeoutError(ctx, fmt.Sprintf("Job %s did not finish", j.Name))
}

// failIfPodless fails if a Job that has no pod will get none.
func (c *Cluster) failIfPodless(ctx context.Context, j *batchv1.Job) error {
	if warning := c.lastWarning(ctx, j); warning != "" {
		return fault.Errorf(PodFailed, "Job %s has no pod: %s", j.Name, warning)
	}
	return c.send(ctx, c.batch.Get().Name(j.Name), "jobs", &batchv1.Job{})
}

// lastWarning is "" also for a user who may not read events.
func (c *Cluster) lastWarning(ctx context.Context, about metav1.Object) string {
	var events corev1.EventList
	selector := "type=Warning,involvedObject.uid=" + string(about.GetUID())
	if c.send(ctx, c.core.Get().Param("fieldSelector", selector), "events", &events) != nil || len(events.Items) == 0 {
		return ""
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message
}

// outcomeOf returns the report of a pod that did its work, and neither report nor error while it may
// still do so. It goes by the main container, as a foreign sidecar may keep the pod alive.
func outcomeOf(pod *corev1.Pod) (*report.Report, error) {
	if end := contract.MainState(pod).Terminated; end != nil {
		r, err := report.Decode([]byte(end.Message))
		switch {
		case err != nil:
			return nil, fault.Errorf(PodFailed, "pod %s ended (%s, code %d) without a report: %s",
				pod.Name, end.Reason, end.ExitCode, cmp.Or(strings.TrimSpace(end.Message), "it left no message"))
		case r.Failure != nil:
			return nil, fault.Errorf(r.Failure.Reason, "%s", r.Failure.Message)
		}
		return &r, nil
	}
	if pod.Status.Phase == corev1.PodFailed {
		return nil, fault.Errorf(PodFailed, "pod %s failed: %s", pod.Name,
			cmp.Or(pod.Status.Message, pod.Status.Reason, "it gave no reason"))
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && (contract.CannotPull(w.Reason) || contract.CannotStart(w.Reason)) {
			return nil, fault.Errorf(PodFailed, "container %s of pod %s cannot start: %s: %s", c.Name, pod.Name, w.Reason, w.Message)
		}
	}
	return nil, nil
}
