package kubeenv

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
)

// EventuallyWithT is testify's, except that no poll runs after it has returned. testify leaves the last one running
// when it times out, and a poll that then uses the finished test's t panics.
func EventuallyWithT(t testing.TB, check func(*assert.CollectT), msgAndArgs ...any) {
	t.Helper()
	var mu sync.Mutex
	returned := false
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		returned = true
	}()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		mu.Lock()
		defer mu.Unlock()
		if !returned {
			check(c)
		}
	}, waitTimeout, pollInterval, msgAndArgs...)
}

// Eventually is EventuallyWithT for a plain condition.
func Eventually(t testing.TB, condition func() bool, msgAndArgs ...any) {
	t.Helper()
	EventuallyWithT(t, func(c *assert.CollectT) { assert.True(c, condition()) }, msgAndArgs...)
}
