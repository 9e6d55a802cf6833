package instance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	// driftInterval is the time between two passes while neither the declarations nor the credentials change.
	driftInterval = 10 * time.Second
	// passTimeout ends a pass that hangs. The next goes on where it stopped.
	passTimeout = 10 * time.Minute
)

// declared is the outcome of a pass, and the epoch that the member led during it.
type declared struct {
	contract.DeclaredStatus
	epoch int64
}

// keepDeclarations runs beside the agent's loop, as it takes locks and waits for replicas, which no election may wait for.
func (a *agent) keepDeclarations(ctx context.Context, admin Admin) {
	var lastInputs string
	var lastPass time.Time
	for ; ctx.Err() == nil; time.Sleep(slowStepInterval) {
		s, commits := a.canCommit()
		if !commits {
			continue
		}
		want := a.records.runtimeConfig().Declarations
		if inputs := fmt.Sprint(s.member.Epoch, want.Revision, s.credentials); inputs != lastInputs || time.Since(lastPass) >= driftInterval {
			outcome := declared{declare(ctx, admin, want), s.member.Epoch}
			// A pass that the server's step down has cut short says nothing about the declarations.
			if _, commits = a.canCommit(); commits {
				a.logProblems(a.declared.Swap(&outcome), outcome)
				lastInputs, lastPass = inputs, time.Now()
			}
		}
	}
}

func (a *agent) canCommit() (state, bool) {
	s := a.snapshot()
	r, _, _ := a.records.latest()
	return s, s.member.Role == failover.Primary && !s.member.Terminating && s.settled(r)
}

func declare(ctx context.Context, admin Admin, want contract.Declarations) contract.DeclaredStatus {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var pass Pass
	credentials, err := Credentials()
	if err == nil {
		err = admin.Declare(ctx, want, credentials, &pass)
	}
	pass.Failed("the server's state could not be read", err)
	pass.Revision = want.Revision
	return pass.DeclaredStatus
}

func (a *agent) logProblems(before *declared, now declared) {
	for _, p := range now.Problems {
		if before == nil || !slices.Contains(before.Problems, p) {
			a.log.Warn(p.Message, "reason", p.Reason)
		}
	}
}

// Pass collects the outcome of one pass over the declarations.
type Pass struct{ contract.DeclaredStatus }

// Problemf notes something that the server lacks.
func (p *Pass) Problemf(reason, format string, args ...any) {
	p.Problems = append(p.Problems, contract.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Failed notes an error of the server, if there is one.
func (p *Pass) Failed(what string, err error) bool {
	if err != nil {
		p.Problemf(contract.NotApplied, "%s: %v", what, err)
	}
	return err != nil
}

// NameTaken notes a user whom someone else has made.
func (p *Pass) NameTaken(user string) {
	p.Problemf(contract.NameTaken, "the server has a user %q that Holdfast did not make, and leaves alone; "+
		"rename or drop it, or declare another name", user)
}
