package progress

import (
	"log/slog"
	"sync"
	"time"
)

// Log is a Meter that logs each stage as it begins, and then its share done at intervals.
type Log struct {
	logger   *slog.Logger
	interval time.Duration

	mu          sync.Mutex
	stage       string
	done, total int64
	logged      time.Time
}

// NewLog returns a Meter that logs at most once an interval within a stage, and at its end.
func NewLog(logger *slog.Logger, interval time.Duration) *Log {
	return &Log{logger: logger, interval: interval}
}

// Stage implements Meter.
func (l *Log) Stage(name string, total int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stage, l.done, l.total, l.logged = name, 0, total, time.Now()
	l.logger.Info("started", "stage", name)
}

// Advance implements Meter.
func (l *Log) Advance(units int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ended := l.done >= l.total // an estimate can overshoot
	l.done += units
	if units == 0 || ended || (l.done < l.total && time.Since(l.logged) < l.interval) {
		return
	}
	l.logged = time.Now()
	l.logger.Info("progress", "stage", l.stage, "percent", min(100, l.done*100/l.total))
}
