//go:build bench

package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fleetKeptRuns is how many good runs a CronJob keeps.
const fleetKeptRuns = 3

// fleetNode plays the Job controller and the kubelet.
type fleetNode struct {
	inFlight, mostInFlight, passed atomic.Int64
}

// startNode passes each check but fleetStuck's. Its Job and its pod stay, as on a cluster.
func (c fleetCluster) startNode(t *testing.T, size int) *fleetNode {
	t.Helper()
	watcher, err := client.NewWithWatch(c.admin, client.Options{})
	require.NoError(t, err)
	changes, err := watcher.Watch(t.Context(), &batchv1.JobList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	require.NoError(t, err)
	node, checks := &fleetNode{}, make(chan *batchv1.Job, (2+fleetKeptRuns)*size)
	var work sync.WaitGroup
	t.Cleanup(work.Wait)
	work.Go(func() {
		defer close(checks)
		for change := range changes.ResultChan() {
			if j, ok := change.Object.(*batchv1.Job); ok && change.Type == watch.Added {
				if j.OwnerReferences[0].Kind != "CronJob" {
					node.mostInFlight.Store(max(node.mostInFlight.Load(), node.inFlight.Add(1)))
				}
				checks <- j
			}
		}
	})
	// The first check takes its time, in which an operator without a cap would start hundreds.
	dawdle := sync.OnceFunc(func() { time.Sleep(fleetQuiet) })
	for range fleetWorkers {
		work.Go(func() {
			for j := range checks {
				dawdle()
				if j.OwnerReferences[0].Kind != "CronJob" {
					node.inFlight.Add(-1)
				}
				if j.OwnerReferences[0].Name == fleetStuck {
					assert.NoError(t, c.runPod(t.Context(), j, corev1.PodPending,
						corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}))
				} else if assert.NoError(t, c.passCheck(t.Context(), j)) {
					node.passed.Add(1)
				}
			}
		})
	}
	return node
}

// startRuns plays the CronJob controller, for one slot of each CronJob but fleetStuck's.
func (c fleetCluster) startRuns(t *testing.T, slot int) {
	t.Helper()
	var cronJobs batchv1.CronJobList
	require.NoError(t, c.List(t.Context(), &cronJobs))
	for _, cronJob := range cronJobs.Items {
		if *cronJob.Spec.Suspend || strings.HasPrefix(cronJob.Name, fleetStuck) {
			continue
		}
		j := &batchv1.Job{ObjectMeta: cronJob.Spec.JobTemplate.ObjectMeta, Spec: cronJob.Spec.JobTemplate.Spec}
		j.Namespace, j.Name = cronJob.Namespace, fmt.Sprint(cronJob.Name, "-", 29_000_000+slot)
		j.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
		metav1.SetMetaDataAnnotation(&j.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, time.Unix(int64(slot), 0).Format(time.RFC3339))
		require.NoError(t, c.Create(t.Context(), j))
	}
}

func (c fleetCluster) passCheck(ctx context.Context, j *batchv1.Job) error {
	now := metav1.Now()
	end := &corev1.ContainerStateTerminated{Reason: "Completed", Message: fleetReport(now.Time), FinishedAt: now}
	if err := c.runPod(ctx, j, corev1.PodSucceeded, corev1.ContainerState{Terminated: end}); err != nil {
		return err
	}
	j.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: now},
	}}
	return c.Status().Update(ctx, j)
}

// runPod gives a Job its pod, with the main container in that state.
func (c fleetCluster) runPod(ctx context.Context, j *batchv1.Job, phase corev1.PodPhase, state corev1.ContainerState) error {
	pod := &corev1.Pod{ObjectMeta: j.Spec.Template.ObjectMeta, Spec: j.Spec.Template.Spec}
	pod.Namespace, pod.GenerateName = j.Namespace, j.Name+"-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(j, batchv1.SchemeGroupVersion.WithKind("Job"))}
	if err := c.Create(ctx, pod); err != nil {
		return err
	}
	pod.Status.Phase = phase
	for _, init := range pod.Spec.InitContainers {
		done := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses,
			corev1.ContainerStatus{Name: init.Name, Image: init.Image, State: done})
	}
	main := pod.Spec.Containers[0]
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: main.Name, Image: main.Image, State: state}}
	return c.Status().Update(ctx, pod)
}

// fleetReport is that of a check that found ten backups, the most that a status lists.
func fleetReport(now time.Time) string {
	id := func(at time.Time) string { return at.UTC().Format("20060102T150405Z") + "-0a1b2c3d" }
	var backups []string
	for age := range 10 {
		at := now.AddDate(0, 0, -age)
		backups = append(backups, fmt.Sprintf(`{"id":%q,"time":%q,"rows":1200000,"bytes":34000000,"seconds":90,"state":"Verified"}`,
			id(at), at.Format(time.RFC3339)))
	}
	return fmt.Sprintf(`{"v":1,"backupID":%[3]q,"started":%[1]q,"finished":%[1]q,"databases":["orders"],"databaseCount":1,`+
		`"server":{"flavor":"postgres","version":"16.4","major":"16","identity":"7412345678901234567","bytes":200000000},`+
		`"repository":{"backups":[%[2]s],"lastGood":%[1]q,"lastVerified":%[1]q,`+
		`"verdict":{"backupID":%[3]q,"reason":"RowsMatch"},"space":{"free":9000000000,"total":10000000000}}}`,
		now.Format(time.RFC3339), strings.Join(backups, ","), id(now))
}
