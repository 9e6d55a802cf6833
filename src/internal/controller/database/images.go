package database

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/controller/database/cluster"
)

// updateImageTag holds a version that moves, as MySQL's 9 does, at the newest release that a member has run. Otherwise a
// pod that is replaced for any reason could pull a later one, upgrade its data for good, and no longer be cloned. A
// mirror may have only the tag that the spec names, so that is used again once a pull of the release has failed.
func (s reconcileState) updateImageTag() (events []controller.Event) {
	stable, status := s.objects.State.StableSettings(), &s.Status
	switch {
	case s.Engine().Release(stable.Version) != "" || stable.Pod.Image != "":
		status.ImageTag = ""
		return nil
	case status.ImageTag == stable.Version:
		return nil
	}
	for member, pod := range s.objects.Pods {
		if cluster.LacksPinnedImage(pod) {
			status.ImageTag = stable.Version
			return []controller.Event{{Warning: true, Reason: "ReleaseNotPinned", Message: fmt.Sprintf(
				"the tag %s cannot be pulled, so new pods get %s, and may upgrade their data if that has moved; "+
					"make the tag available, and set version to it", pod.Annotations[cluster.PinnedAnnotation], stable.Version)}}
		}
		if s.observed == nil || pod.Annotations[cluster.SettingsAnnotation] != stable.PodDigest() {
			continue
		}
		if running := s.Engine().Release(s.observed.Answers[member].Status.Version); isLater(running, status.ImageTag) {
			status.ImageTag = running
		}
	}
	return nil
}

// isLater reports whether a is a release, and b none or an earlier one.
func isLater(a, b string) bool {
	later, err := version.ParseGeneric(a)
	earlier, none := version.ParseGeneric(b)
	return err == nil && (none != nil || earlier.LessThan(later))
}

// pinnedTag returns the tag that the next pod gets in place of its version, or "". A new version is taken as written.
func (s reconcileState) pinnedTag() string {
	next := s.plan.Template
	if next.Version != s.objects.State.StableSettings().Version || next.Version == s.Status.ImageTag || next.Pod.Image != "" {
		return ""
	}
	return s.Status.ImageTag
}

// needsAnotherImageName reports whether a pod cannot pull its image, and a new one would get it by another name: without
// the pin, or with its registry, as CRI-O demands. Neither is a change of the spec, so no rollout replaces it.
func (s reconcileState) needsAnotherImageName(pod *corev1.Pod) bool {
	if !cluster.CannotPull(pod) {
		return false
	}
	repository, _, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	isShort := repository == s.Spec.Engine && s.stockRepository != repository
	return cluster.LacksPinnedImage(pod) || isShort && !s.outdated(pod) && s.plan.Template.Pod.Image == ""
}
