package postgres

import (
	"io"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"
)

// logPrefix names the kind of process, so that no client can forge a message of the WAL receiver.
const logPrefix = "%m [%p] %b %q%u@%d "

// repeatInterval is how often the same message from replication is shown. A standby without a primary
// says it five times a second.
const repeatInterval = 30 * time.Second

var (
	replicationLine = regexp.MustCompile(`^\S+ \S+ \S+ \[\d+\] (?:walreceiver|startup) ([A-Z]+: .*)`)
	failureLine     = regexp.MustCompile(`^\S+ \S+ \S+ \[\d+\] (?:postmaster|startup) (?:FATAL|PANIC): +(.*)|^(postgres: .*)`)
	// cannotCatchUpPattern matches the server's only way of saying that a replica can never catch up.
	cannotCatchUpPattern = regexp.MustCompile(`has already been removed|is not in this server's history|is ahead of the WAL flush position|` +
		`system identifier differs|is behind recovery timeline|before current recovery point|is not a child of database system timeline`)
)

// serverLog passes the server's log on, and notes what the agent needs from it.
type serverLog struct {
	to                      io.Writer
	failure, catchUpFailure atomic.Pointer[string]

	mu    sync.Mutex
	shown map[string]time.Time
	muted bool
}

func newServerLog(to io.Writer) *serverLog { return &serverLog{to: to, shown: map[string]time.Time{}} }

func (l *serverLog) writeLine(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := failureLine.FindSubmatch(line); m != nil {
		l.failure.Store(new(string(m[1]) + string(m[2])))
	}
	// A line that begins with a tab continues the one before.
	l.muted = l.muted && line[0] == '\t'
	if m := replicationLine.FindSubmatch(line); m != nil {
		message := string(m[1])
		if cannotCatchUpPattern.MatchString(message) {
			l.catchUpFailure.Store(&message)
		}
		if l.muted = time.Since(l.shown[message]) < repeatInterval; !l.muted {
			if len(l.shown) > 100 {
				clear(l.shown)
			}
			l.shown[message] = time.Now()
		}
	}
	if !l.muted {
		_, _ = l.to.Write(line) // the server must not stop for want of a log
	}
}

func (l *serverLog) lastFailure() string { return ptr.Deref(l.failure.Load(), "") }

func (l *serverLog) cannotCatchUp() string { return ptr.Deref(l.catchUpFailure.Load(), "") }
