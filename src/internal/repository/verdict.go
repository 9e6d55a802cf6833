package repository

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
)

// Method is how a backup was verified.
type Method string

// The methods, from the stronger to the weaker.
const (
	ByRestore  Method = "restore"
	ByChecksum Method = "checksum"
)

// Result is how a verification came out.
type Result string

// The results.
const (
	Passed Result = "passed"
	Failed Result = "failed"
)

// Verdict is the stored outcome of verifying a backup.
type Verdict struct {
	ID      string       `json:"id"`
	Method  Method       `json:"method"`
	Result  Result       `json:"result"`
	Time    time.Time    `json:"time"`
	Reason  fault.Reason `json:"reason"`
	Message string       `json:"message,omitempty"`
	// RestoreSeconds is how long the restore or the replay took, with the comparison of its rows.
	RestoreSeconds float64 `json:"restoreSeconds,omitempty"`
	// Omitted names the object that lists what the restore left out, if it left anything out.
	Omitted string `json:"omitted,omitempty"`
	// UntestedTables counts the tables that the restore could not load, and so checked by checksum alone.
	UntestedTables int `json:"untestedTables,omitempty"`
	// InParts says that the rows were restored a part at a time, so that no index or constraint had them all.
	InParts bool `json:"inParts,omitempty"`
	// ChecksumsMatch marks damage that only a restore finds, such as an object that cannot be decoded.
	ChecksumsMatch bool `json:"checksumsMatch,omitempty"`
	// BeforeDamage is the verdict that stands again once the checksums match.
	BeforeDamage *Verdict `json:"beforeDamage,omitempty"`
	// PassedBefore and VerifiedBefore say that an earlier verdict made the backup good, or verified.
	PassedBefore   bool `json:"passedBefore,omitempty"`
	VerifiedBefore bool `json:"verifiedBefore,omitempty"`
}

// Finding is a verdict that has not been stored yet.
type Finding struct {
	Verdict
	// Summary stands in for the Message beside an encrypted backup. It names no table and no other object.
	Summary   string
	Omissions []engine.Omission
}

const maxMessageBytes = 2048

// StoreVerdict stores a verdict, unless the backup has one that says more. If it makes the backup good and a
// database has shrunk, the backup before it is held first, so no crash lets a prune come between.
func (r *Repository) StoreVerdict(ctx context.Context, f Finding) error {
	r.cache.forget(f.ID)
	catalog, err := r.Catalog(ctx)
	if err != nil {
		return err
	}
	b, ok := catalog.Newest(func(b Backup) bool { return b.ID == f.ID })
	if !ok {
		return fault.Errorf(fault.NoBackup, "backup %s was removed while it was being verified", f.ID)
	}
	if b.Format == 0 { // a verdict that cannot be read may be replaced, but the manifest is needed
		return b.Refusal()
	}
	if len(b.Recipients) > 0 {
		f.Message = f.Summary
	}
	f.Message = f.Message[:min(len(f.Message), maxMessageBytes)]
	v, adopted := f.after(b.Verdict)
	if !adopted && v == *b.Verdict {
		return nil
	}
	if before, hold := catalog.shrinkOf(b); hold != nil && v.Result == Passed && !b.everPassed() {
		r.noteChange(ctx, before.ID)
		if err := putRecord(ctx, r, before.ID, holdFile, hold); err != nil {
			return fmt.Errorf("hold backup %s: %w", before.ID, err)
		}
	}
	if adopted && len(f.Omissions) > 0 {
		if v.Omitted, err = r.putOmissions(ctx, b.Manifest, f.Omissions); err != nil {
			return err
		}
	}
	r.noteChange(ctx, v.ID)
	return putRecord(ctx, r, v.ID, verdictFile, v)
}

// after returns the verdict that stands when v follows old, and whether that is v.
func (v Verdict) after(old *Verdict) (Verdict, bool) {
	if old == nil {
		return v, true
	}
	standing := old
	if old.failedChecksum() {
		standing = old.BeforeDamage
	}
	switch {
	case standing == nil:
	case v.failedChecksum() && standing.Reason != fault.Mismatch:
		v.BeforeDamage = standing
	case v.failedChecksum() || !v.supersedes(*standing):
		return *standing, false
	}
	v.PassedBefore = v.Result == Failed && (old.Result == Passed || old.PassedBefore)
	v.VerifiedBefore = !v.complete() && (old.complete() || old.VerifiedBefore)
	return v, true
}

// supersedes says whether v should replace an older verdict. What a restore has found about the rows is
// replaced only by another restore that compared them all, or found a fault in them. A restore that
// fails otherwise, once an earlier one has passed, speaks of that scratch server and not of the backup.
// One in parts says less than one of the whole.
func (v Verdict) supersedes(old Verdict) bool {
	onlyChecksummed := old.Method == ByChecksum && old.Result == Passed
	switch {
	case v.InParts && old.comparedAllRows() && !old.InParts:
		return false
	case v.foundWrongData() || v.comparedAllRows():
		return true
	case v.Method == ByChecksum:
		return onlyChecksummed
	case v.Result == Failed:
		return onlyChecksummed || old.Result == Failed && !old.foundWrongData()
	}
	return !old.comparedAllRows() && !old.foundWrongData()
}

// failedChecksum says whether an object was missing or changed, which it may not be next time.
func (v Verdict) failedChecksum() bool { return v.Reason == fault.Damaged && !v.ChecksumsMatch }

func (v Verdict) foundWrongData() bool {
	return v.Reason == fault.Damaged || v.Reason == fault.Mismatch
}

func (v Verdict) comparedAllRows() bool {
	return v.Result == Passed && v.Method == ByRestore && v.UntestedTables == 0
}

func (v Verdict) complete() bool { return v.comparedAllRows() && v.Reason != fault.Incomplete }

func parseVerdict(data []byte, id string) (*Verdict, error) {
	var v Verdict
	if err := json.Unmarshal(withoutBOM(data), &v); err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", verdictFile, err)
	}
	if !v.isKnown(id) {
		return nil, fmt.Errorf("%s is not a verdict on this backup that this version of Holdfast knows", verdictFile)
	}
	return &v, nil
}

func (v Verdict) isKnown(id string) bool {
	return v.ID == id && (v.Method == ByRestore || v.Method == ByChecksum) && (v.Result == Passed || v.Result == Failed) &&
		(v.BeforeDamage == nil || v.BeforeDamage.isKnown(id))
}
