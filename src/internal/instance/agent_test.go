package instance

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

const (
	halt     = "Stop graceful=false"
	shutDown = "Stop graceful=true"
	stepDown = "StepDown"
)

func TestTheFirstPrimaryConfirmsOnlyOnceAReplicaHoldsItsLog(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.start()
		f.awaitRole(failover.Primary)
		assert.Equal(t, []string{"Initialize", "Fence", "Lead epoch=1 promoted=1"}, f.takeCalls())

		f.setFollower(logEnd - 1)
		f.advance(time.Minute)
		assert.Zero(t, f.status().Confirmed)
		f.setFollower(logEnd)
		assert.False(t, f.await("confirmed", func(s contract.Status) bool { return s.Confirmed == 1 }).Ready)

		f.publish(establish)
		f.await("ready", func(s contract.Status) bool { return s.Ready })
	})
}

func TestAnEmptyMemberClonesOnceThePrimaryHasData(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.start()
		f.advance(time.Minute)
		assert.Empty(t, f.takeCalls())

		f.publish(establish)
		f.await("ready", func(s contract.Status) bool { return s.Ready })
		assert.Equal(t, []string{"Clone db-0", "Fence", "Follow db-0 epoch=1 promoted=0"}, f.takeCalls())
	})
}

func TestAReplicaVotesOnlyOnceItIsFencedAndHasStoredTheEpoch(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.startServing()
		f.driver.fail("Fence", errors.New("still replaying"))
		f.publish(beginElection)
		f.advance(10 * time.Second)
		assert.Equal(t, failover.Recovering, f.status().Role)
		assert.Equal(t, "epoch=1 promoted=0", f.driver.stored())

		f.driver.fail("Fence", nil)
		vote := f.awaitVote(2)
		assert.Equal(t, "epoch=2 promoted=0", f.driver.stored())
		assert.EqualValues(t, logEnd, vote.Position)
		assert.True(t, vote.Ready, "reads go on through a short election")
	})
}

func TestAReplicaActsOnTheResultOfAnElection(t *testing.T) {
	for name, c := range map[string]struct {
		winner   string
		position uint64
		want     []string
	}{
		"it wins":                          {"db-1", logEnd, []string{"Lead epoch=2 promoted=2"}},
		"another wins":                     {"db-2", logEnd, []string{"Follow db-2 epoch=2 promoted=0"}},
		"it is past the winner":            {"db-2", logEnd - 1, []string{halt, "Clone db-2", "Fence", "Follow db-2 epoch=2 promoted=0"}},
		"it wins, but its log has changed": {"db-1", logEnd + 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
				f.startServing()
				f.publish(beginElection)
				f.awaitVote(2)
				f.takeCalls()
				f.publish(elect(c.winner, c.position))
				f.advance(time.Minute)
				assert.Equal(t, c.want, f.takeCalls())
				assert.Equal(t, c.want == nil, f.status().CannotLead)
			})
		})
	}
}

func TestAPrimaryStopsBeforeItIsFenced(t *testing.T) {
	for want, change := range map[string]func(*failover.Record){
		halt:     beginElection,
		stepDown: func(r *failover.Record) { r.Successor = "db-1" },
	} {
		t.Run(want, func(t *testing.T) {
			runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
				f.startServing()
				f.publish(change)
				assert.False(t, f.awaitRole(failover.Fenced).Ready)
				assert.Equal(t, []string{want, "Fence"}, f.takeCalls())
			})
		})
	}
}

func TestAPrimaryNeverLeadsOneEpochTwice(t *testing.T) {
	for name, crash := range map[string]func(*fixture){
		"the server crashes": func(f *fixture) { f.driver.Stop(false) },
		"the pod restarts": func(f *fixture) {
			f.terminate()
			<-f.exited
			f.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
				f.startServing()
				crash(f)
				f.advance(time.Minute)
				assert.True(t, f.awaitVote(1).CannotLead)
				assert.NotContains(t, f.takeCalls(), "Lead epoch=1 promoted=1")

				f.publish(beginElection)
				f.awaitVote(2)
				f.publish(elect("db-0", logEnd))
				f.awaitRole(failover.Primary)
				assert.Equal(t, []string{"Fence", "Lead epoch=2 promoted=2"}, f.takeCalls())
			})
		})
	}
}

func TestAFailedPromotionStopsTheServerAndIsNotRepeated(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.driver.fail("Lead", errors.New("no space left"))
		f.start()
		f.advance(time.Minute)
		assert.Equal(t, []string{"Initialize", "Fence", "Lead epoch=1 promoted=1", halt, "Fence"}, f.takeCalls())
		assert.True(t, f.status().CannotLead)
	})
}

func TestAPrimaryWhoseVolumeIsWipedDoesNotStartEmpty(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.startServing()
		require.NoError(t, os.RemoveAll(f.driver.volume.dir))
		f.advance(time.Minute)
		assert.Equal(t, []string{halt}, f.takeCalls())
		assert.True(t, f.awaitRole(failover.Empty).CannotLead)
	})
}

func TestAReplicaRecovers(t *testing.T) {
	const follow = "Follow db-0 epoch=1 promoted=0"
	for name, c := range map[string]struct {
		fault func(*fakeDriver)
		want  []string
	}{
		"from a crash": {func(d *fakeDriver) { d.running = false }, []string{"Fence", follow}},
		"from falling too far behind": {
			func(d *fakeDriver) { d.cannotCatchUp = "the WAL is gone" }, []string{halt, "Clone db-0", "Fence", follow},
		},
	} {
		t.Run(name, func(t *testing.T) {
			runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
				f.startServing()
				f.driver.locked(func() { c.fault(f.driver) })
				f.advance(time.Minute)
				assert.Equal(t, c.want, f.takeCalls())
				assert.True(t, f.status().Ready)
			})
		})
	}
}

func TestAServerThatDoesNotStartIsClonedOnlyOnce(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.startServing()
		f.driver.fail("Fence", ErrCannotStart)
		f.driver.locked(func() { f.driver.running = false })
		f.advance(time.Minute)
		calls := f.takeCalls()
		assert.Equal(t, []string{"Fence", "Fence", "Fence", halt, "Clone db-0", "Fence"}, calls[:6])
		assert.NotContains(t, calls[6:], "Clone db-0")
		assert.Equal(t, ErrCannotStart.Error(), f.status().Problem)
	})
}

func TestAReplicaThatHangsIsReportedAndThenRestarted(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.startServing()
		f.driver.fail("Maintain", context.Canceled)
		assert.False(t, f.awaitRole(failover.Unresponsive).Ready)
		assert.Empty(t, f.takeCalls())
		f.advance(replicaRestartAfter + 10*time.Second)
		assert.Contains(t, f.takeCalls(), halt)
	})
}

func TestANewEpochCancelsAClone(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.driver.fail("Clone", context.Canceled)
		f.publish(establish)
		f.start()
		f.awaitRole(failover.Cloning)
		f.publish(beginElection)
		assert.Empty(t, f.awaitRole(failover.Empty).Problem)
		assert.False(t, f.driver.volume.hasData())
	})
}

func TestWithoutARecordNothingIsCreated(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.failReads(errors.New("the record is malformed"))
		f.start()
		f.advance(time.Minute)
		assert.Empty(t, f.takeCalls())
		assert.Equal(t, "the record is malformed", f.status().Problem)

		f.failReads(nil)
		f.awaitRole(failover.Primary)
	})
}

func TestAPrimaryStopsOnlyWhenItHasLostBothTheRecordAndItsReplicas(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.startServing()
		f.failReads(errors.New("connection refused"))
		f.advance(time.Minute)
		assert.True(t, f.status().Ready)

		f.driver.locked(func() { f.driver.followers = nil })
		f.advance(isolationTimeout)
		assert.Equal(t, []string{halt, "Fence"}, f.takeCalls())
	})
}

func TestAVolumeThatIsAheadOfTheRecordIsLeftAlone(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		state := failover.PersistentState{Epoch: 7, History: failover.History{{Epoch: 7}}}
		require.NoError(t, f.driver.volume.replace(state, func(dir string) error { return os.Mkdir(dir, 0o700) }))
		f.publish(establish)
		f.start()
		f.advance(time.Minute)
		assert.Equal(t, []string{"Fence"}, f.takeCalls())
		assert.Contains(t, f.status().Problem, "the volume is from epoch 7")
	})
}

func TestParametersThatFailDoNotHoldUpAnElection(t *testing.T) {
	for name, fault := range map[string]error{"refused": ErrRefused, "not applied": errors.New("timeout")} {
		t.Run(name, func(t *testing.T) {
			runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
				f.startServing()
				f.driver.fail("Configure", fault)
				f.locked(func() { f.published.runtimeConfig.Parameters = map[string]string{"work_mem": "lots"} })
				f.publish(beginElection)
				f.awaitVote(2)
				f.advance(time.Minute)
				status := f.status()
				assert.Contains(t, status.Settings.Failure+status.Problem, fault.Error())
			})
		})
	}
}

func TestATerminatingReplicaStopsAtOnce(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.startServing()
		f.terminate()
		assert.True(t, f.hasExited())
		assert.Equal(t, []string{shutDown}, f.takeCalls())
	})
}

func TestATerminatingPrimaryStaysToVoteForItsSuccessor(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.startServing()
		f.terminate()
		assert.True(t, f.awaitVote(1).CannotLead)
		assert.Equal(t, []string{stepDown, "Fence"}, f.takeCalls())
		f.publish(beginElection)
		assert.True(t, f.awaitVote(2).Terminating)
		assert.False(t, f.hasExited())

		f.publish(elect("db-1", logEnd))
		f.advance(time.Second)
		assert.True(t, f.hasExited())
		assert.False(t, f.driver.Running())
	})
}

func TestATerminatingPrimaryDoesNotWaitForEver(t *testing.T) {
	runAgentTest(t, "db-0", func(t *testing.T, f *fixture) {
		f.startServing()
		f.terminate()
		f.advance(handoverTimeout + time.Second)
		assert.True(t, f.hasExited())
	})
}
