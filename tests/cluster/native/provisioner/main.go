// Command provisioner gives the native cluster's claims a directory each, as a local volume.
// Unlike a hostPath volume, a local one obeys fsGroup, as a cloud's disk does.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	var p provisioner
	flag.StringVar(&p.name, "name", "", "the provisioner that the StorageClass names")
	flag.StringVar(&p.dir, "dir", "", "the directory that holds the volumes, in a directory for each node")
	flag.Parse()
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	if err := run(&p); err != nil {
		slog.Error("provisioner stopped", "error", err)
		os.Exit(1)
	}
}

func run(p *provisioner) error {
	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	p.client = mgr.GetClient()
	err = builder.ControllerManagedBy(mgr).For(&corev1.PersistentVolumeClaim{}).
		Complete(reconcile.AsReconciler(p.client, claims{p}))
	if err != nil {
		return err
	}
	err = builder.ControllerManagedBy(mgr).For(&corev1.PersistentVolume{}).
		Complete(reconcile.AsReconciler(p.client, volumes{p}))
	if err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}
