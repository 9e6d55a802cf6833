package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/holdfast-db/holdfast/src/internal/engine"
	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/repository"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// staging is the databases of a restore that are being loaded, and have not been put in place.
type staging struct {
	restores []stagedRestore
	// givenUp are the databases that a restore with AcceptLoss does without, and firstFailure is why for the first.
	givenUp      []engine.Omission
	firstFailure error
}

type stagedRestore struct {
	engine.Restore
	databaseMove
}

func (st *staging) close() {
	for _, r := range slices.Backward(st.restores) {
		r.Close()
	}
	st.restores = nil
}

// moveError is the failure of one database.
type moveError struct {
	move  databaseMove
	cause error
}

func (e moveError) Error() string {
	return fmt.Sprintf("restore of %q into %q failed: %v", e.move.db.Name, e.move.target, e.cause)
}

func (e moveError) Unwrap() error { return e.cause }

func (m databaseMove) failed(err error) error { return moveError{m, err} }

// restoreAll loads every database, and then puts each in place.
func (s Service) restoreAll(ctx context.Context, r *restoreState, opts RestoreOptions) error {
	if err := s.planMasking(ctx, r, opts); err != nil {
		return err
	}
	damage := &damageLog{reader: r.reader, found: map[string]repository.DamageError{}}
	st, err := s.loadAroundDamage(ctx, r, opts, damage)
	defer st.close()
	if err != nil {
		if err = opts.explainMasked(err); causedByBackup(err) {
			return fmt.Errorf("%w; nothing was changed", err)
		}
		return err
	}
	damage.warn(s.Work)
	r.Omissions = st.givenUp
	for len(st.restores) > 0 {
		next := st.restores[0]
		var mark *engine.Mark
		if opts.Key != "" {
			mark = &engine.Mark{Key: opts.Key, BackupID: r.BackupID, Last: len(st.restores) == 1}
		} else if opts.Copy != "" {
			mark = new(copyMark(opts.Copy, next.target))
		}
		restored, err := next.Commit(ctx, mark)
		if err != nil {
			return next.failed(err)
		}
		r.Databases = append(r.Databases, restored)
		r.Omissions = append(r.Omissions, damage.explain(next.db, next.Omissions())...)
		next.Close()
		if opts.Copy != "" {
			s.dropEarlierDisplaced(ctx, r, opts, restored)
		}
		r.marked, st.restores = append(r.marked, next.target), st.restores[1:]
	}
	if opts.Key != "" {
		s.markAllComplete(ctx, r, opts.Key)
	}
	return nil
}

// markAllComplete lets each database tell that the restore is done, since the last one may be dropped, or be in no backup.
func (s Service) markAllComplete(ctx context.Context, r *restoreState, key string) {
	// The mark of a swap that was half done is on no database.
	databases := seq.Distinct(slices.DeleteFunc(r.marked, func(name string) bool { return name == "" }))
	for _, database := range databases[:max(len(databases)-1, 0)] {
		if err := r.server.AddMark(ctx, engine.Mark{Key: key, BackupID: r.BackupID, Last: true, Database: database}); err != nil {
			s.Work.Warn(fault.CleanupFailed, "database %q does not record that the whole restore is done: %v", database, err)
		}
	}
}

// loadAroundDamage starts over, under AcceptLoss, whenever a load has met a damaged object: it may have
// taken wrong rows from it before the damage showed.
func (s Service) loadAroundDamage(ctx context.Context, r *restoreState, opts RestoreOptions, damage *damageLog) (*staging, error) {
	for {
		known := len(damage.objects())
		st := &staging{}
		err := s.load(ctx, r, opts, damage, st)
		if !opts.AcceptLoss {
			return st, s.damageOr(ctx, r.reader, err)
		}
		if len(damage.objects()) == known {
			return st, err
		}
		st.close()
		s.Work.Log.Info("the backup is damaged; starting over with the objects that are sound", "backup", r.BackupID)
		if err := damage.search(ctx, r, opts, s.Work); err != nil {
			return st, err
		}
	}
}

// load checks every database, and then loads and compares each.
func (s Service) load(ctx context.Context, r *restoreState, opts RestoreOptions, damage *damageLog, st *staging) error {
	known := damage.objects()
	// giveUp returns the error, unless the other databases are to go on without this one.
	giveUp := func(m databaseMove, err error) error {
		hopeless := causedByBackup(err) || fault.Of(err) == fault.MissingExtension
		if !opts.AcceptLoss || !hopeless || len(damage.objects()) > len(known) {
			return m.failed(err)
		}
		st.firstFailure = cmp.Or(st.firstFailure, m.failed(err))
		st.givenUp = append(st.givenUp, engine.Omission{
			Database: m.db.Name, Kind: engine.DatabaseKind, Name: m.db.Name,
			Class: engine.RowsLost, Outcome: "not restored", Cause: err.Error(),
		})
		return nil
	}
	for _, m := range r.databaseMoves {
		engineOpts := opts.of(m, s.Work)
		engineOpts.DamagedObjects = known
		restore, err := r.server.PrepareRestore(ctx, damage.soundPartOf(m.db), damage, engineOpts)
		if err == nil {
			st.restores = append(st.restores, stagedRestore{restore, m})
		} else if err := giveUp(m, err); err != nil {
			return err
		}
	}
	for i := 0; i < len(st.restores); {
		next := st.restores[i]
		if err := next.Load(ctx); err == nil {
			i++
		} else if err := giveUp(next.databaseMove, err); err != nil {
			return err
		} else {
			next.Close()
			st.restores = slices.Delete(st.restores, i, i+1)
		}
	}
	if len(st.restores) == 0 {
		return st.firstFailure
	}
	return nil
}
