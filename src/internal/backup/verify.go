package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
)

// Mode is how to verify.
type Mode string

// The modes. Auto restores, in parts if it must. Without the server's program it reads every object back.
const (
	Auto       Mode = "auto"
	ByRestore  Mode = "restore"
	ByChecksum Mode = "checksum"
)

// ParseMode reads a mode's name.
func ParseMode(name string) (Mode, error) {
	if mode := Mode(name); mode == Auto || mode == ByRestore || mode == ByChecksum {
		return mode, nil
	}
	return "", fault.Errorf(fault.InvalidInput, "%q is no way to verify; use auto, restore or checksum", name)
}

// Verification says how to verify, and with what.
type Verification struct {
	Mode    Mode
	Scratch ScratchStarter
	// Room is the disk space that a scratch server may take, or zero if that is unknown.
	Room int64
	// RoomIsLimit has ByRestore keep to Room, as Auto does, where it would otherwise try its luck.
	RoomIsLimit bool
	// IgnoreObjects are patterns, as for engine.Omission.Matches, of objects that make no backup incomplete.
	IgnoreObjects []string
	// ExtensionRemedy and RoomRemedy tell the user how to give the scratch server what it lacks.
	ExtensionRemedy, RoomRemedy string
}

// ScratchStarter starts scratch servers, here or in another container.
type ScratchStarter interface {
	Start(ctx context.Context, engine, flavor, major string) (engine.Scratch, error)
	// Recover is engine.Recoverer's, with the directories of the scratch server filled in.
	Recover(ctx context.Context, engine string, opts engine.RecoveryOptions, from engine.RecoverySource) (engine.Recovery, error)
}

// Verified is the outcome of a verification.
type Verified struct {
	// Verdict is nil if none was reached. Its message names objects, also for an encrypted backup.
	Verdict *repository.Verdict
	// Omissions are all that the scratch server left out, also those that the user ignores.
	Omissions []engine.Omission
	Warnings  []fault.Problem
}

// Verify verifies the named backup, and stores the verdict. With no ID it verifies the newest, and reads the whole archive back.
func (s Service) Verify(ctx context.Context, id string, identities repository.Identities, how Verification) (Verified, error) {
	s = s.begin()
	b, err := s.namedOrNewest(ctx, id)
	if err != nil {
		return Verified{}, err
	}
	var archiveErr error
	if id == "" || b.Physical() {
		if archiveErr = s.checkArchive(ctx); archiveErr != nil && fault.Of(archiveErr) != fault.ReplayMismatch {
			return Verified{}, archiveErr
		}
	}
	var verified Verified
	if b.Physical() {
		verified, err = s.verifyPhysical(ctx, b.ID, identities, how)
	} else {
		verified, err = s.verify(ctx, b.ID, identities, how)
	}
	verified.Warnings = s.Work.Warnings.List()
	if b.Physical() {
		return verified, cmp.Or(archiveErr, err)
	}
	return verified, cmp.Or(err, archiveErr)
}

func (s Service) namedOrNewest(ctx context.Context, id string) (repository.Backup, error) {
	if id != "" {
		return s.Repository.Find(ctx, id)
	}
	catalog, err := s.Repository.Catalog(ctx)
	if err != nil {
		return repository.Backup{}, err
	}
	if len(catalog) == 0 {
		return repository.Backup{}, fault.Errorf(fault.NoBackup, "the repository has no backup")
	}
	return catalog[0], nil
}

// verify returns a verdict if it reached one, and an error unless the backup passed and that is stored.
// A store, a scratch server or a key that fails says nothing about the backup, and gives no verdict.
func (s Service) verify(ctx context.Context, id string, identities repository.Identities, how Verification) (Verified, error) {
	reader, err := s.Repository.Open(ctx, id, identities)
	if err != nil {
		return Verified{}, err
	}
	finding, failure := s.check(ctx, reader, how)
	finding.Result = repository.Passed
	if failure != nil {
		if ctx.Err() != nil || !causedByBackup(failure) {
			return Verified{}, fmt.Errorf("backup %s could not be verified: %w", id, failure)
		}
		finding = s.failedFinding(ctx, reader, finding.Method, failure)
		failure = fault.Errorf(finding.Reason, "backup %s failed verification: %w", id, failure)
	}
	return s.storeFinding(ctx, reader.Manifest, finding, failure)
}

func (s Service) storeFinding(ctx context.Context, m repository.Manifest, finding repository.Finding, failure error) (Verified, error) {
	finding.ID, finding.Time = m.ID, time.Now().UTC()
	if err := s.Repository.StoreVerdict(ctx, finding); err != nil {
		failure = errors.Join(failure, fmt.Errorf("store the verdict on backup %s, which %s: %w", m.ID, finding.Result, err))
	} else {
		s.recordFinding(ctx, repository.Verification, m, finding)
	}
	return Verified{Verdict: &finding.Verdict, Omissions: finding.Omissions}, failure
}

// causedByBackup tells a failure that comes from what the backup holds from one of its surroundings.
func causedByBackup(err error) bool {
	reason := fault.Of(err)
	return reason == fault.Damaged || reason == fault.Mismatch || reason != fault.NoBackup && errors.Is(err, engine.ErrRejected)
}

func (s Service) failedFinding(ctx context.Context, reader *repository.Reader, method repository.Method, failure error) repository.Finding {
	f := repository.Finding{
		Verdict: repository.Verdict{Method: method, Result: repository.Failed, Reason: fault.Of(failure), Message: failure.Error()},
		Summary: "run `holdfast verify` for the cause, which may name tables and is not stored beside an encrypted backup",
	}
	if f.Reason != fault.Damaged && f.Reason != fault.Mismatch {
		f.Reason = fault.RestoreFailed
	}
	if damage, ok := errors.AsType[repository.DamageError](failure); ok {
		f.Summary = damage.Error()
	}
	if f.Reason == fault.Damaged && method == repository.ByRestore {
		f.ChecksumsMatch = reader.CheckObjects(ctx, s.Work.Jobs, s.Work.Meter) == nil
	}
	return f
}

func checksumFinding() repository.Finding {
	const checksummed = "every object was read back and matched its checksum; no restore was tried"
	return repository.Finding{
		Verdict: repository.Verdict{Method: repository.ByChecksum, Reason: fault.ChecksumOnly, Message: checksummed},
		Summary: checksummed,
	}
}

// check returns the method that it used and, if the backup passed, the rest of the finding.
func (s Service) check(ctx context.Context, reader *repository.Reader, how Verification) (repository.Finding, error) {
	f := checksumFinding()
	if how.Mode != ByChecksum {
		test, err := s.restoreOnScratch(ctx, reader, how)
		if err == nil {
			return s.findingFor(ctx, reader, how, test)
		}
		reason, remedy := how.checksumFallback(err)
		if reason == "" {
			f.Method = repository.ByRestore
			return f, err
		}
		const untested = "checksums match, but no restore was tested"
		f.Reason, f.Message, f.Summary = reason, fmt.Sprintf("%s: %v; %s", untested, err, remedy), untested+"; "+remedy
	}
	return f, reader.CheckObjects(ctx, s.Work.Jobs, s.Work.Meter)
}

// checksumFallback says whether a scratch restore's failure is one that falls back to checksums.
func (how Verification) checksumFallback(err error) (reason fault.Reason, remedy string) {
	switch cause := fault.Of(err); {
	case cause == fault.MissingExtension:
		return fault.MissingExtension, how.ExtensionRemedy
	case how.Mode != Auto:
	case errors.Is(err, engine.ErrNoRoom):
		return fault.TooLarge, how.RoomRemedy
	case cause == fault.ToolMissing || cause == fault.ToolTooOld:
		return fault.ChecksumOnly, "a restore test needs the server's own program"
	}
	return "", ""
}
