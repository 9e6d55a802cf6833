package database

import (
	"testing"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
)

func TestARequestToReconcileIsAnswered(t *testing.T) {
	s := newFixture(t)
	s.start()
	s.Annotate(fluxmeta.ReconcileRequestAnnotation)
	s.Settle()
	db := s.Resource()
	assert.NotEmpty(t, db.Status.LastHandledReconcileAt)
	assert.Equal(t, db.Annotations[fluxmeta.ReconcileRequestAnnotation], db.Status.LastHandledReconcileAt)
}
