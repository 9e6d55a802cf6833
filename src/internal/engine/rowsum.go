package engine

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// RowSum counts rows and adds up their hashes. No order of rows and no division into chunks changes
// it. It adds rather than XORs, so that two equal rows do not cancel out.
type RowSum struct {
	Rows int64 `json:"rows"`
	Sum  Sum   `json:"sum"`
}

// Sum is a sum of XXH3-128 hashes, modulo 2^128.
type Sum struct{ hi, lo uint64 }

// AddRow adds one row.
func (s *RowSum) AddRow(row []byte) {
	h := xxh3.Hash128(row)
	s.Add(RowSum{1, Sum{h.Hi, h.Lo}})
}

// LongRow hashes a row that is too long to hold.
type LongRow struct{ hasher xxh3.Hasher }

// Add adds the next part of the row.
func (r *LongRow) Add(part []byte) { _, _ = r.hasher.Write(part) } // it never fails

// Sum is what AddRow would add for the whole row.
func (r *LongRow) Sum() RowSum {
	h := r.hasher.Sum128()
	return RowSum{1, Sum{h.Hi, h.Lo}}
}

// Add adds the rows of another sum.
func (s *RowSum) Add(other RowSum) {
	var carry uint64
	s.Rows += other.Rows
	s.Sum.lo, carry = bits.Add64(s.Sum.lo, other.Sum.lo, 0)
	s.Sum.hi += other.Sum.hi + carry
}

// Differs says how s differs from want, or returns "" if it does not.
func (s RowSum) Differs(want RowSum) string {
	switch {
	case s.Rows != want.Rows:
		return fmt.Sprintf("has %d rows where the source had %d", s.Rows, want.Rows)
	case s.Sum != want.Sum:
		return fmt.Sprintf("has the source's %d rows in number, but not in content", s.Rows)
	}
	return ""
}

// MarshalText writes 32 hexadecimal digits.
func (s Sum) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%016x%016x", s.hi, s.lo), nil
}

// UnmarshalText reads what MarshalText writes.
func (s *Sum) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	if err != nil || len(raw) != 16 {
		return fmt.Errorf("row sum %.40q is not 32 hexadecimal digits", text)
	}
	s.hi, s.lo = binary.BigEndian.Uint64(raw), binary.BigEndian.Uint64(raw[8:])
	return nil
}

// SumBasis is what a RowSum was taken over. Equal rows have equal sums only on the same basis.
type SumBasis struct {
	Columns []string
	// Format stands for all else that decides a row's bytes.
	Format string
}

// MaskedDifference is Differs for a masked table. inBackup is how its stored rows differ from the source's.
func MaskedDifference(inBackup string, loaded, masked RowSum) string {
	switch {
	case inBackup != "":
		return inBackup
	case loaded != masked:
		return "does not have the rows that masking gave, so a result may not fit its column"
	}
	return ""
}
