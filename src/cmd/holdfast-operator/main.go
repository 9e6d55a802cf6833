// Command holdfast-operator runs Holdfast's controllers. It never connects to a database or a store.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	_ "time/tzdata" // The image has no zone files.

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/appinstance"
	"github.com/holdfast-db/holdfast/src/internal/controller/database"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasebackup"
	"github.com/holdfast-db/holdfast/src/internal/controller/databasecopy"
	"github.com/holdfast-db/holdfast/src/internal/controller/databaserestore"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/metrics"
	"github.com/holdfast-db/holdfast/src/internal/controller/startup"
	"github.com/holdfast-db/holdfast/src/internal/heap"
	"github.com/holdfast-db/holdfast/src/internal/version"
)

const exitUsage = 2

// heapFloor is how far the runtime may grow before it trades CPU for memory.
const heapFloor = 150 << 20

func main() {
	opts, err := parseOptions(flag.CommandLine, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "holdfast-operator:", err)
		os.Exit(exitUsage)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	logger.Info("starting", "version", version.Version)
	if err := run(signals.SetupSignalHandler(), opts); err != nil {
		logger.Error(err, "stopped")
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	if err := startup.AwaitScope(ctx, cluster, opts.scope); err != nil {
		return err
	}
	if opts.selfTest != "" {
		return startup.SelfTest(ctx, cluster, opts.leaseNamespace, opts.leaseName, opts.selfTest)
	}
	if opts.leaderElect {
		if opts.leaseNamespace, err = startup.LeaseNamespace(opts.leaseNamespace); err != nil {
			return err
		}
		opts.scope.Lease = opts.leaseNamespace + "/" + opts.leaseName
	}
	mgr, err := newManager(cluster, opts)
	if err != nil {
		return err
	}
	if err := addControllers(ctx, mgr, opts); err != nil {
		return err
	}
	if err := addMetrics(ctx, mgr, opts.scope); err != nil {
		return err
	}
	if err := addProbes(ctx, mgr, opts.scope); err != nil {
		return fmt.Errorf("add probes: %w", err)
	}
	go heap.Limit(ctx, heapFloor)
	return mgr.Start(ctx)
}

func newManager(cluster *rest.Config, opts options) (manager.Manager, error) {
	settings, err := controller.ManagerOptions(opts.scope)
	if err != nil {
		return nil, err
	}
	settings.HealthProbeBindAddress = opts.probeAddress
	settings.Metrics.BindAddress = opts.metricsAddress
	settings.LeaderElection = opts.leaderElect
	settings.LeaderElectionID = opts.leaseName
	settings.LeaderElectionNamespace = opts.leaseNamespace
	settings.LeaderElectionReleaseOnCancel = true
	// A leader that cannot renew its lease exits a second before that runs out.
	settings.LeaseDuration, settings.RenewDeadline = &opts.leaseDuration, new(opts.leaseDuration-2*leaseRetry)
	settings.RetryPeriod = new(leaseRetry)
	mgr, err := manager.New(cluster, settings)
	if err != nil {
		return nil, fmt.Errorf("create manager: %w", err)
	}
	return mgr, nil
}

func addControllers(ctx context.Context, mgr manager.Manager, opts options) error {
	runner, err := jobs.NewRunner(ctx, mgr, clock.RealClock{}, opts.maxChecks)
	if err != nil {
		return err
	}
	if opts.scope.Has(v1alpha1.DatabaseKind) {
		config := database.Config{Pods: opts.pods, Scope: opts.scope, ClusterDomain: opts.clusterDomain, PoolerImage: opts.poolerImage}
		if err := database.Setup(mgr, clock.RealClock{}, config); err != nil {
			return fmt.Errorf("set up Database: %w", err)
		}
	}
	if opts.scope.Has(v1alpha1.DatabaseBackupKind) {
		config := databasebackup.Config{Pods: opts.pods, ScratchLimit: opts.scratchLimit}
		if err := databasebackup.Setup(mgr, runner, clock.RealClock{}, config, opts.scope); err != nil {
			return fmt.Errorf("set up DatabaseBackup: %w", err)
		}
	}
	if opts.scope.Has(v1alpha1.DatabaseRestoreKind) {
		if err := databaserestore.Setup(mgr, runner, clock.RealClock{}, opts.pods, opts.scope); err != nil {
			return fmt.Errorf("set up DatabaseRestore: %w", err)
		}
	}
	if opts.scope.Has(v1alpha1.DatabaseCopyKind) {
		if err := databasecopy.Setup(mgr, runner, clock.RealClock{}, opts.pods, opts.scope); err != nil {
			return fmt.Errorf("set up DatabaseCopy: %w", err)
		}
	}
	if opts.scope.Has(v1alpha1.AppInstanceKind) {
		if err := appinstance.Setup(mgr, runner, clock.RealClock{}, opts.scope); err != nil {
			return fmt.Errorf("set up AppInstance: %w", err)
		}
	}
	return nil
}

func addMetrics(ctx context.Context, mgr manager.Manager, scope controller.Scope) error {
	var kinds []metrics.Kind
	if scope.Has(v1alpha1.DatabaseKind) {
		kinds = append(kinds, metrics.Databases)
	}
	if scope.Has(v1alpha1.DatabaseBackupKind) {
		kinds = append(kinds, metrics.DatabaseBackups(databasebackup.OverdueTime))
	}
	if scope.Has(v1alpha1.DatabaseRestoreKind) {
		kinds = append(kinds, metrics.DatabaseRestores)
	}
	if scope.Has(v1alpha1.DatabaseCopyKind) {
		kinds = append(kinds, metrics.DatabaseCopies)
	}
	if scope.Has(v1alpha1.AppInstanceKind) {
		kinds = append(kinds, metrics.AppInstances)
	}
	return metrics.Setup(ctx, mgr, kinds...)
}

// addProbes makes a replica ready once it could take over, whether or not it leads.
func addProbes(ctx context.Context, mgr manager.Manager, scope controller.Scope) error {
	for _, resource := range scope.Kinds {
		if _, err := mgr.GetCache().GetInformer(ctx, resource); err != nil {
			return err
		}
	}
	synced := func(request *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(request.Context()) {
			return errors.New("the cache has not synced")
		}
		return nil
	}
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", synced))
}
