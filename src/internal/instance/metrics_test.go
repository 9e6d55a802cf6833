package instance

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
)

func TestScrapesOfAHungServerReturnInTimeAndShareOneSession(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var sessions atomic.Int32
		answers := make(chan struct{})
		s := &scraper{up: "pg_up", timeout: scrapeTimeout, log: slog.New(slog.DiscardHandler), measure: func() (m Metrics, _ error) {
			sessions.Add(1)
			<-answers
			m.Add("pg_database_size_bytes", prometheus.GaugeValue, 7, prometheus.Labels{"datname": "caf\xe9 \"1\"\n"})
			return m, nil
		}}
		scrape := func() string {
			response := httptest.NewRecorder()
			s.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			return response.Body.String()
		}
		for range 50 {
			began := time.Now()
			assert.Contains(t, scrape(), "\npg_up 0\n")
			assert.Equal(t, scrapeTimeout, time.Since(began))
		}
		assert.EqualValues(t, 1, sessions.Load())

		close(answers)
		text := scrape()
		assert.Contains(t, text, "\npg_up 1\n")
		assert.Contains(t, text, `pg_database_size_bytes{datname="caf? \"1\"\n"} 7`)
	})
}
