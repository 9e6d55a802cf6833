package mysql

import (
	"context"
	"database/sql/driver"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type countedPings struct{ atomic.Int32 }

func (p *countedPings) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	p.Add(1)
	return driver.ResultNoRows, nil
}

func TestOnlyAnIdleSessionIsPinged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pings countedPings
		h := startHeartbeat(&pings)
		require.NoError(t, h.use(t.Context(), func() error {
			time.Sleep(time.Hour + time.Second)
			return nil
		}))
		time.Sleep(heartbeatInterval - time.Millisecond)
		assert.Zero(t, pings.Load(), "during a statement, or right after it")

		time.Sleep(idleTimeout / 2)
		assert.NotZero(t, pings.Load())

		h.stop()
		pings.Store(0)
		time.Sleep(time.Hour)
		assert.Zero(t, pings.Load())
	})
}
