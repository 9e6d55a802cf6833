//go:build bench

package bench

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/tests/kubeenv"
)

const (
	fleetPerNamespace = 50
	operatorMaxRatio  = 1.5
	operatorMaxMiB    = 200
)

var fleetLargeRuns = flag.Int("fleet-runs", 1, "how often TestOperatorWrites measures the large fleet")

// fleetFirstWrites are the resources of which a new DatabaseBackup has one object written each.
var fleetFirstWrites = []string{"persistentvolumeclaims", "cronjobs", "databasebackups", "events"}

// TestOperatorWrites starts the operator on a fleet that has had no pass, and then has a bare client
// write the same objects for a twin fleet on the same server.
func TestOperatorWrites(t *testing.T) {
	var rows [][]string
	for _, fleet := range []struct{ size, runs int }{{scaled(500), runs()}, {scaled(5000), *fleetLargeRuns}} {
		var own, bare []time.Duration
		var writes, peak int
		for range fleet.runs {
			t.Run(strconv.Itoa(fleet.size), func(t *testing.T) {
				c := startFleetCluster(t)
				c.createFleet(t, "own", fleet.size)
				used := c.serverCPU(t)
				start := time.Now()
				operator := c.startOperator(t)
				own = append(own, c.audit.await(t, fleet.size, fleetFirstWrites...).Sub(start))
				writes = max(writes, c.audit.writes)
				used, metrics := c.serverCPU(t)-used, operator.scrape(t)
				t.Logf("CPU: the operator %.1f s, and the API server %.1f s for it", fleetCPU(t, metrics), used)
				t.Logf("requests and passes: %s",
					regexp.MustCompile(`(?m)^(rest_client_requests|controller_runtime_reconcile)_total.* [1-9].*\n`).FindAll(metrics, -1))
				require.Contains(t, string(metrics),
					fmt.Sprint(`max_concurrent_reconciles{controller="databasebackup"} `, fleetWorkers, "\n"))
				peak = max(peak, operator.peakMiB(t))
				operator.stop()
				bare = append(bare, c.writeWithoutOperator(t, fleet.size))
			})
		}
		if len(bare) == 0 {
			continue
		}
		ratio := median(own).Seconds() / median(bare).Seconds()
		rows = append(rows, []string{
			strconv.Itoa(fleet.size), strconv.Itoa(len(bare)),
			fmt.Sprintf("%.1f s, %d writes", median(own).Seconds(), writes),
			fmt.Sprintf("%.1f s, %d writes", median(bare).Seconds(), fleet.size*len(fleetFirstWrites)),
			fmt.Sprintf("%.2fx, %s", ratio, verdict(ratio <= operatorMaxRatio)),
			fmt.Sprintf("%d MiB, %s", peak, verdict(peak < operatorMaxMiB)),
		})
	}
	publish(t, "The operator's first pass",
		[]string{"DatabaseBackups", "Runs", "Operator", "Bare client", "Time (at most 1.5x)",
			"Peak memory (under 200 MiB)"}, rows...)
}

// createFleet makes DatabaseBackups with default volumes, whose daily slots are about twelve hours away.
func (c fleetCluster) createFleet(t *testing.T, prefix string, size int,
	edits ...func(*v1alpha1.DatabaseBackup)) []*v1alpha1.DatabaseBackup {
	t.Helper()
	fleet := make([]*v1alpha1.DatabaseBackup, size)
	hour := time.Now().UTC().Add(12 * time.Hour).Hour()
	var creating errgroup.Group
	creating.SetLimit(fleetWorkers)
	for i := range fleet {
		namespace := fmt.Sprintf("%s-%03d", prefix, i/fleetPerNamespace)
		if i%fleetPerNamespace == 0 {
			kubeenv.CreateNamespace(t, c, namespace)
		}
		fleet[i] = &v1alpha1.DatabaseBackup{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("orders-%04d", i)},
			Spec: v1alpha1.DatabaseBackupSpec{
				Connection: &v1alpha1.Connection{Engine: "postgres", SecretName: "orders-app"},
				Schedule:   fmt.Sprintf("%d %d * * *", i%60, hour),
			},
		}
		for _, edit := range edits {
			edit(fleet[i])
		}
		creating.Go(func() error { return c.Create(t.Context(), fleet[i]) })
	}
	require.NoError(t, creating.Wait())
	return fleet
}

// fleetWrites is what the operator wrote for one DatabaseBackup.
type fleetWrites struct {
	claim   *corev1.PersistentVolumeClaim
	cronJob *batchv1.CronJob
	status  client.Patch
	event   *eventsv1.Event
}

// writeWithoutOperator reads, watches and computes nothing while it is timed. Like the operator, it writes for
// that many resources at a time, and sends each event in the background.
func (c fleetCluster) writeWithoutOperator(t *testing.T, size int) time.Duration {
	t.Helper()
	twins := c.createFleet(t, "bare", size)
	writes := c.copyWrites(t, twins)
	config := c.account.Config()
	config.QPS = -1
	bare, err := client.New(config, client.Options{FieldOwner: "holdfast"})
	require.NoError(t, err)

	ctx := t.Context()
	var workers, events errgroup.Group
	workers.SetLimit(fleetWorkers)
	c.audit.reset(t)
	used := c.serverCPU(t)
	start := time.Now()
	for _, b := range twins {
		w := writes[b.Name]
		workers.Go(func() error {
			defer events.Go(func() error { return bare.Create(ctx, w.event) })
			return errors.Join(bare.Create(ctx, w.claim), bare.Create(ctx, w.cronJob), bare.Status().Patch(ctx, b, w.status))
		})
	}
	require.NoError(t, errors.Join(workers.Wait(), events.Wait()))
	t.Logf("CPU: the API server %.1f s for the bare client", c.serverCPU(t)-used)
	return c.audit.await(t, size, fleetFirstWrites...).Sub(start)
}

// copyWrites reads back what the operator wrote, and readdresses it to the twins of the same names.
func (c fleetCluster) copyWrites(t *testing.T, twins []*v1alpha1.DatabaseBackup) map[string]*fleetWrites {
	t.Helper()
	var (
		backups  v1alpha1.DatabaseBackupList
		claims   corev1.PersistentVolumeClaimList
		cronJobs batchv1.CronJobList
		events   eventsv1.EventList
	)
	for _, list := range []client.ObjectList{&backups, &claims, &cronJobs, &events} {
		require.NoError(t, c.List(t.Context(), list))
	}
	writes, owners := map[string]*fleetWrites{}, map[string]*v1alpha1.DatabaseBackup{}
	for _, b := range twins {
		writes[b.Name], owners[b.Name] = &fleetWrites{}, b
	}
	for _, b := range backups.Items {
		if strings.HasPrefix(b.Namespace, "own-") {
			patch, err := json.Marshal(map[string]v1alpha1.DatabaseBackupStatus{"status": b.Status})
			require.NoError(t, err)
			writes[b.Name].status = client.RawPatch(types.MergePatchType, patch)
		}
	}
	readdress := func(old metav1.ObjectMeta) (*fleetWrites, metav1.ObjectMeta) {
		b := owners[old.Annotations["holdfast.dev/owner"]]
		for i := range old.OwnerReferences {
			old.OwnerReferences[i].UID = b.UID
		}
		return writes[b.Name], metav1.ObjectMeta{
			Namespace: b.Namespace, Name: old.Name, Labels: old.Labels, Annotations: old.Annotations,
			OwnerReferences: old.OwnerReferences,
		}
	}
	for _, claim := range claims.Items {
		w, meta := readdress(claim.ObjectMeta)
		w.claim = &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: claim.Spec}
	}
	for _, cronJob := range cronJobs.Items {
		w, meta := readdress(cronJob.ObjectMeta)
		w.cronJob = &batchv1.CronJob{ObjectMeta: meta, Spec: cronJob.Spec}
	}
	for _, event := range events.Items {
		if b := owners[event.Regarding.Name]; b != nil {
			event.ObjectMeta = metav1.ObjectMeta{Namespace: b.Namespace, Name: event.Name}
			event.Regarding.Namespace, event.Regarding.UID = b.Namespace, b.UID
			writes[b.Name].event = &event
		}
	}
	return writes
}
