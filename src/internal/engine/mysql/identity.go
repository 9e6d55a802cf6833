package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// identify fills in the server's identity. It takes no privilege.
func (s *server) identify(ctx context.Context, c *session) error {
	// server_uuid changes at a failover, so a Database that Holdfast runs keeps an ID that replicates.
	ids, err := c.column(ctx, `SELECT JSON_UNQUOTE(JSON_EXTRACT(attribute, '$.holdfast_id')) FROM information_schema.USER_ATTRIBUTES
		WHERE user = 'holdfast_replication' AND host = '%'`)
	if err != nil && !isRefusal(err) {
		return err
	} else if len(ids) > 0 && ids[0] != "" {
		s.info.Identity = ids[0]
		return nil
	}
	read := mysqlInstance
	if s.info.Flavor == mariaDB {
		read = mariadbInstance
	}
	instance, err := read(ctx, c)
	if instance.Address = s.login.host.String(); isRefusal(err) { // a server that only speaks MySQL's protocol
		s.info.Identity = instance.Address
		return nil
	}
	s.info.Identity, s.info.Instance = instance.Identity(), instance
	return err
}

func mysqlInstance(ctx context.Context, c *session) (engine.Instance, error) {
	row, err := c.row(ctx, "SELECT @@server_uuid, @@global.gtid_executed")
	if err != nil {
		return engine.Instance{}, err
	}
	return engine.Instance{ID: row[0], Transactions: strings.ReplaceAll(row[1], "\n", "")}, nil
}

// mariadbInstance makes up for the UUID that MariaDB lacks. The system tables are as old as the data
// directory. A user who sees none of them has only the host's name to go by.
func mariadbInstance(ctx context.Context, c *session) (engine.Instance, error) {
	row, err := c.row(ctx, `SELECT @@server_id, CONCAT_WS(',', @@gtid_binlog_state, @@gtid_slave_pos),
		COALESCE((SELECT MIN(create_time) FROM information_schema.TABLES WHERE table_schema = 'mysql' AND engine = 'Aria'), @@hostname)`)
	if err != nil {
		return engine.Instance{}, err
	}
	return engine.Instance{
		ID: fmt.Sprintf("%s-%016x", row[0], xxh3.HashString(row[2])), Transactions: strings.Trim(row[1], ","),
	}, nil
}

// Succeeds implements engine.Successor.
func (s *server) Succeeds(earlier engine.Instance) bool {
	own := s.info.Instance
	if s.info.Flavor != mariaDB {
		return parseGTIDSet(own.Transactions).covers(parseGTIDSet(earlier.Transactions))
	}
	// MariaDB names a transaction by a server_id, which unrelated servers may share, and a replica and its primary cannot.
	ownID, _, _ := strings.Cut(own.ID, "-")
	earlierID, _, _ := strings.Cut(earlier.ID, "-")
	return own.Address == earlier.Address && ownID != earlierID &&
		parseMariaDBState(own.Transactions).covers(parseMariaDBState(earlier.Transactions).lastInEachDomain())
}

// lastTransactions holds the number of the last transaction from each origin.
type lastTransactions map[string]int64

func (l lastTransactions) covers(other lastTransactions) bool {
	for origin, last := range other {
		if l[origin] < last {
			return false
		}
	}
	return len(other) > 0
}

// parseGTIDSet reads uuid:1-5:7:tag:1-2,uuid:1.
func parseGTIDSet(text string) lastTransactions {
	last := lastTransactions{}
	for set := range strings.SplitSeq(text, ",") {
		uuid, intervals, _ := strings.Cut(strings.TrimSpace(set), ":")
		origin := uuid
		for interval := range strings.SplitSeq(intervals, ":") {
			if end := number(interval[strings.LastIndexByte(interval, '-')+1:]); end > 0 {
				last[origin] = max(last[origin], end)
			} else {
				origin = uuid + ":" + interval
			}
		}
	}
	return last
}

// parseMariaDBState reads domain-server-number,domain-server-number.
func parseMariaDBState(text string) lastTransactions {
	last := lastTransactions{}
	for gtid := range strings.SplitSeq(text, ",") {
		if i := strings.LastIndexByte(gtid, '-'); i > 0 {
			last[gtid[:i]] = max(last[gtid[:i]], number(gtid[i+1:]))
		}
	}
	return last
}

// lastInEachDomain leaves what a MariaDB replica remembers even if it does not log what it applies.
func (l lastTransactions) lastInEachDomain() lastTransactions {
	origins := map[string]string{}
	for origin, last := range l {
		if domain, _, _ := strings.Cut(origin, "-"); last > l[origins[domain]] {
			origins[domain] = origin
		}
	}
	return seq.ToMap(slices.Collect(maps.Values(origins)), func(origin string) (string, int64) { return origin, l[origin] })
}
