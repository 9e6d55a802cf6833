// Package binlog reads as much of MySQL's binary log as archiving and replaying it takes: where each transaction begins
// and ends, its GTID and its time, and its statements. It leaves the rows to the server.
package binlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// GTID names a transaction.
type GTID struct {
	server uuid.UUID
	tag    mysql.Tag
	number int64
}

func (g GTID) String() string {
	if tag := g.tag.String(); tag != "" {
		return fmt.Sprintf("%s:%s:%d", g.server, tag, g.number)
	}
	return fmt.Sprintf("%s:%d", g.server, g.number)
}

// Set is a set of transactions. Its copies share its contents.
type Set struct{ ids *mysql.MysqlGTIDSet }

// NewSet returns an empty set.
func NewSet() Set { return Set{new(mysql.NewMysqlGTIDSet())} }

// ParseSet reads a set as the server prints it.
func ParseSet(text string) (Set, error) {
	s := NewSet()
	if err := s.ids.Update(strings.TrimSpace(text)); err != nil {
		return s, fmt.Errorf("%.80q is no set of GTIDs: %w", text, err)
	}
	return s, nil
}

func (s Set) String() string { return s.ids.String() }

// Encode returns the set as the replication protocol has it.
func (s Set) Encode() []byte { return s.ids.Encode() }

// Add adds a transaction.
func (s Set) Add(g GTID) { s.ids.AddGTIDWithTag(g.server, g.tag, g.number) }

// Has says whether a transaction is in the set.
func (s Set) Has(g GTID) bool {
	return slices.ContainsFunc((*s.ids)[g.server][g.tag], func(i mysql.Interval) bool { return i.Start <= g.number && g.number < i.Stop })
}

// Includes says whether all of another set is in this one.
func (s Set) Includes(other Set) bool { return s.ids.Contain(other.ids) }
