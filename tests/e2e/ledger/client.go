package ledger

import (
	"context"
	"time"
)

// Schema makes the table that clients write to, and StoredIDs reads it.
const (
	Schema    = "CREATE TABLE ledger (id bigint PRIMARY KEY)"
	StoredIDs = "SELECT id FROM ledger"
)

const (
	commitPause    = 40 * time.Millisecond
	reconnectPause = 150 * time.Millisecond
)

// Commit writes the next row, and enters it in the ledger if it is acknowledged.
func (l *Ledger) Commit(ctx context.Context, s *Session, direct bool) error {
	c := Commit{ID: l.lastID.Add(1), Began: time.Now(), Direct: direct}
	var err error
	if c.Reign, err = s.insert(ctx, c.ID); err != nil {
		return err
	}
	l.add(c)
	return nil
}

// Client commits at one address for as long as it runs.
type Client struct {
	Ledger  *Ledger
	Login   Login
	Address string
	// Direct says that the address is a member's. The session then stays open while that is a replica.
	Direct bool
	// Timeout is how long it waits for an answer before it closes the socket and logs in again.
	Timeout time.Duration
}

// Run returns when ctx ends. Errors are what it is there to meet, so it only tries again.
func (c Client) Run(ctx context.Context) {
	for pause(ctx, reconnectPause) {
		s, err := c.Login.Open(ctx, c.Address)
		if err != nil {
			continue
		}
		for err == nil && pause(ctx, commitPause) {
			err = c.write(ctx, s)
		}
		s.Close()
	}
}

func (c Client) write(ctx context.Context, s *Session) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if c.Direct {
		// Refused writes would drown a replica's log.
		if writable, err := s.writable(ctx); !writable {
			pause(ctx, reconnectPause)
			return err
		}
	}
	return c.Ledger.Commit(ctx, s, c.Direct)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
