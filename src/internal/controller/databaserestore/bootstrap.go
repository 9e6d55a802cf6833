package databaserestore

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/jobs"
	"github.com/holdfast-db/holdfast/src/internal/controller/restoring"
	"github.com/holdfast-db/holdfast/src/internal/endpoint"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/job"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// isBootstrap reports whether a Database made this restore for its spec.bootstrap.
func (s reconcileState) isBootstrap() bool {
	owner := metav1.GetControllerOf(s)
	return owner != nil && owner.Kind == v1alpha1.DatabaseKind && owner.APIVersion == v1alpha1.GroupVersion.String()
}

// bootstrapWait takes the place of waiting for Ready, which waits for this restore. Once the Database
// has gone on without it, the restore never starts.
func (s reconcileState) bootstrapWait(db *v1alpha1.Database) *v1alpha1.Problem {
	// The restore would make a user that is missing, who would then not be the declared one.
	serves := db.Status.Primary != "" && len(db.Status.Users) >= len(db.Spec.Users)
	needsNoServer := db.AwaitsFiles() && (s.Status.Plan == nil || s.Status.Plan.Files)
	if metav1.IsControlledBy(s, db) && db.Bootstrapping() &&
		db.Status.Bootstrap.ID == s.Annotations[controller.BootstrapIDAnnotation] && (serves || needsNoServer) {
		return nil
	}
	return &v1alpha1.Problem{Reason: jobs.DatabaseNotReady,
		Message: "waiting for Database " + db.Name + " to be ready for its first data"}
}

// asBootstrap gives the data to the Database's owner. The key is unique to this bootstrap,
// as a backup of a Database that was itself bootstrapped carries the earlier bootstrap's key.
func asBootstrap(restore job.Restore, db *v1alpha1.Database) job.Restore {
	restore.Key += "-" + db.Status.Bootstrap.ID
	return restoring.ForOwnerOf(restore, db)
}

// intoFiles turns a task to the volume of a Database that has not started. Its pod goes where a member may, and writes as
// the members' user. It replays in the members' image, whose libraries will read the indexes.
func (s reconcileState) intoFiles(task *jobs.Task, db *v1alpha1.Database) {
	config := contract.Config{Engine: db.Spec.Engine, Series: controller.EngineOf(db.Spec.Engine).Series(db.Spec.Version)}
	task.Spec.Connection = endpoint.Connection{}
	task.Spec.Restore.Files = &job.Files{Directory: config.RestoredDir(), Major: config.Series, Origin: jobs.Origin(db)}
	if task.Scratch == nil {
		return
	}
	members, pod := db.Spec.Pod, s.pods.Settings(*task.Pod)
	// These are set even when empty, so that the chart's defaults for Jobs do not apply.
	pod.SecurityContext = cmp.Or(members.SecurityContext, &corev1.PodSecurityContext{})
	pod.Affinity = &corev1.Affinity{NodeAffinity: cmp.Or(members.Affinity, &corev1.Affinity{}).NodeAffinity}
	pod.NodeSelector, pod.Tolerations = labels.Merge(members.NodeSelector, nil), slices.Concat(pod.Tolerations, members.Tolerations)
	pod.ImagePullSecrets = seq.Distinct(slices.Concat(pod.ImagePullSecrets, members.ImagePullSecrets))
	task.Pod, task.Scratch = &pod, &jobs.Scratch{
		Image:       cmp.Or(members.Image, s.pods.StockImage(&v1alpha1.Server{Flavor: db.Spec.Engine, Major: db.Spec.Version})),
		MemberClaim: controller.DatabaseNames(db.Name).MemberClaim(0),
	}
}
