package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/api/v1alpha1"
)

func TestProblemsComeBackFromACondition(t *testing.T) {
	first := v1alpha1.Problem{Reason: "Unreachable", Message: "db: no route"}
	second := v1alpha1.Problem{Reason: "Shrunk", Message: "shop: half is gone"}
	assert.Equal(t, []v1alpha1.Problem{first, second}, DecodeProblems(EncodeProblems([]*v1alpha1.Problem{&first, &second})))
}
