package plugin

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/job"
)

func TestAnExportOfAMomentIsRefusedAtOnceWithoutAScratchServer(t *testing.T) {
	var b v1alpha1.DatabaseBackup
	b.Spec.Verify.Mode, b.Status.Server = v1alpha1.VerifyChecksum, &v1alpha1.Server{}
	err := new(Cluster).Export(t.Context(), &b, Export{ExportRequest: job.ExportRequest{Latest: true}}, io.Discard)
	assert.Equal(t, fault.Unsupported, fault.Of(err))
	assert.ErrorContains(t, err, "verify.mode Checksum")
}
