package instance

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// replacePod starts an agent of another version on the same volume.
func (f *fixture) replacePod(version string) {
	f.terminate()
	<-f.exited
	f.takeCalls()
	f.version = version
	f.start()
	f.advance(time.Minute)
}

func (f *fixture) allow(version string, canary *contract.Canary) {
	f.locked(func() { f.published.runtimeConfig.Version, f.published.runtimeConfig.Canary = version, canary })
}

func TestAPodOfAVersionThatWasMeantForAnotherMemberLeavesTheDataAlone(t *testing.T) {
	for name, readErr := range map[string]error{"with the record": nil, "without": errors.New("connection refused")} {
		t.Run(name, func(t *testing.T) {
			runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
				f.version = "8.4"
				f.startServing()
				f.allow("8.4", &contract.Canary{Member: "db-2", Version: "9"})
				f.failReads(readErr)
				f.replacePod("9")
				assert.Empty(t, f.takeCalls())
				assert.Contains(t, f.status().Settings.Failure, "this pod has version 9, and the member is to run 8.4")

				f.failReads(nil)
				f.allow("8.4", &contract.Canary{Member: "db-1", Version: "9"})
				f.await("ready", func(s contract.Status) bool { return s.Ready })
			})
		})
	}
}

func TestAnUpgradedMemberStillStartsAfterARollback(t *testing.T) {
	runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
		f.version = "9"
		f.startServing()
		f.allow("8.4", nil)
		f.replacePod("9")
		assert.True(t, f.status().Ready, "the Database may need its vote until its pod is replaced")
	})
}

func TestOnlyDataThatALaterVersionHasOpenedMakesRoomForItsClone(t *testing.T) {
	for failed, discards := range map[string]bool{"9": true, "8.4.3": false} {
		t.Run(failed, func(t *testing.T) {
			runAgentTest(t, "db-1", func(t *testing.T, f *fixture) {
				f.version = "8.4.2"
				f.startServing()
				f.publish(beginElection) // so that nothing is cloned
				f.driver.fail("Fence", ErrCannotStart)
				mayDiscardWith := func(version string) bool {
					f.replacePod(version)
					f.terminate()
					<-f.exited
					return f.agent.mayDiscard(failover.Record{Established: true})
				}
				assert.False(t, mayDiscardWith(failed), "a setting may be why it does not start")
				assert.Equal(t, discards, mayDiscardWith("8.4.2"))
			})
		})
	}
}
