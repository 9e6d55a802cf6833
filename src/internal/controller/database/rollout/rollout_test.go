package rollout

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/src/internal/controller/freshbackup"
	"github.com/holdfast-db/holdfast/src/internal/failover"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

func TestAParameterThatReloadsRestartsNothing(t *testing.T) {
	w := newSimulator(t, "postgres", "16", 3)
	w.want.Parameters = map[string]string{"work_mem": "8MB"}
	assert.Empty(t, w.settle())
	assert.Equal(t, w.want.Parameters, w.state().RuntimeConfig(0).Parameters)
}

func TestReplicasRestartFirstAndThePrimaryAfterASwitchover(t *testing.T) {
	for _, change := range []func(*Settings){
		func(s *Settings) { s.Parameters = map[string]string{"static": "1"} },
		func(s *Settings) { s.Pod.PriorityClassName = "high" },
	} {
		w := newSimulator(t, "postgres", "16", 3)
		change(&w.want)
		assert.Equal(t, []string{"db-2 starts on 16", "db-1 starts on 16", "db-1 serves", "db-0 starts on 16"}, w.settle())
	}
}

func TestBadSettingsAreUndoneOnTheOneMemberThatTriedThem(t *testing.T) {
	for cause, change := range map[string]func(*Settings){
		"it does not start": func(s *Settings) { s.Parameters = map[string]string{"fatal": "1"} },
		"no such image":     func(s *Settings) { s.Pod.Image = "absent" },
	} {
		for member, replicas := range map[string]int{"db-0": 1, "db-2": 3} {
			w := newSimulator(t, "postgres", "16.1", replicas)
			good := w.want
			w.want.Version = "16.2"
			change(&w.want)
			thereAndBack := []string{member + " starts on 16.2", member + " starts on 16.1"}
			assert.Equal(t, thereAndBack, w.settle())
			assert.Regexp(t, "^RolloutFailed: .*"+member+": "+cause+".*holdfast.dev/retry", w.failure())

			w.retry = "again"
			assert.Equal(t, thereAndBack, w.settle())
			w.want = good
			assert.Empty(t, w.settle())
			assert.Empty(t, w.failure())
		}
	}
}

func TestAPodThatIsLostWhileACanaryRunsComesBackAsItWas(t *testing.T) {
	w := newSimulator(t, "postgres", "16.1", 3)
	w.want.Version = "16.2"
	w.fault = func(m *Member) { m.Ready = m.Ready && m.Version == "16.1" }
	for range 10 {
		w.round()
	}
	delete(w.pods, "db-0")
	w.round()
	assert.Equal(t, []string{"db-2 starts on 16.2", "db-0 starts on 16.1"}, w.story)
}

func TestNoMemberThatWorksIsRestartedWhileAnotherIsDown(t *testing.T) {
	w := newSimulator(t, "postgres", "16", 3)
	w.want.Parameters = map[string]string{"static": "1"}
	w.fault = func(m *Member) {
		if m.Name == "db-1" {
			m.Status, m.PodReady = contract.Status{}, false
		}
	}
	for range 10 {
		assert.NotEmpty(t, w.round().Activity)
	}
	assert.Empty(t, w.story)
}

func TestAChangeCanFixADatabaseThatIsDown(t *testing.T) {
	w := newSimulator(t, "postgres", "16", 3)
	w.record.Electing, w.record.Established = true, false
	for _, p := range w.pods {
		p.Pod.Image = "absent"
	}
	w.stored = State{Settings: w.pods["db-0"].Settings}.Encode()
	w.settle()
	assert.Empty(t, w.failure())
	assert.True(t, w.view().allReady())
}

func TestPostgresIsCopiedWhileWritesPause(t *testing.T) {
	w := newSimulator(t, "postgres", "16", 3)
	w.want.Version, w.backup = "17", freshbackup.Outcome{Waiting: "waiting for a backup"}
	for range 10 {
		w.round()
	}
	assert.Contains(t, w.round().Activity, "upgrading from version 16 to 17: waiting for a backup")
	assert.Empty(t, w.story)

	w.backup.Waiting = ""
	assert.Equal(t, []string{"db-2 starts on 17", "writes pause", "record of postgres-17",
		"db-0 starts on 17", "db-1 starts on 17", "db-2 serves"}, w.settle())
	assert.Equal(t, "postgres-17", w.state().RuntimeConfig(0).Data)
}

func TestOneMemberGetsASecondForAMajorUpgrade(t *testing.T) {
	w := newSimulator(t, "mysql", "8.4", 1)
	w.want.Version = "9"
	assert.Equal(t, []string{
		"2 members", "db-1 starts on 8.4", "db-1 starts on 9", "db-1 serves", "db-0 starts on 9", "db-0 serves", "1 members",
	}, w.settle())
}

func TestAnUpgradeThatFailsOrIsCalledOffGoesBack(t *testing.T) {
	onCopier := func(fault func(*Member)) func(*simulator) {
		return func(w *simulator) {
			w.fault = func(m *Member) {
				if m.Name == "db-2" && m.Data == "postgres-17" {
					fault(m)
				}
			}
		}
	}
	for name, c := range map[string]struct {
		at    Stage
		fault func(*simulator)
		cause string
	}{
		"no backup": {BackingUp, func(w *simulator) { w.backup.Failure = "the bucket is gone" }, "the bucket is gone"},
		"no room": {Trying, onCopier(func(m *Member) { m.Copy.SourceBytes = 1 << 30 }),
			"needs 1.6 GiB on each volume, and that of db-0 has 1.0 GiB free"},
		"rows differ": {Copying,
			onCopier(func(m *Member) { m.Copy = &contract.CopyStatus{FailedEpoch: 2, Failure: "rows differ"} }), "rows differ"},
		"the copier is lost": {Switching, onCopier(func(m *Member) { m.PodProblem = "its node is gone" }),
			"db-2: its node is gone"},
		"called off while copying": {Copying, func(w *simulator) { w.want.Version = "16" }, ""},
		"called off at the last":   {Switching, func(w *simulator) { w.want.Version = "16" }, ""},
	} {
		w := newSimulator(t, "postgres", "16", 3)
		w.want.Version = "17"
		w.runTo(c.at)
		epoch := w.record.Epoch
		c.fault(w)
		w.settle()
		assert.Equal(t, c.cause == "", w.failure() == "", name)
		assert.Contains(t, w.failure(), c.cause, name)
		assert.True(t, w.view().allReady(), name)
		assert.Equal(t, "db-0", w.record.Primary, name)
		assert.GreaterOrEqual(t, w.record.Epoch, epoch, name)
		for member, p := range w.pods {
			assert.Equal(t, "16", p.Version, "%s: %s", name, member)
		}
	}
}

func TestMySQLUpgradesEveryReplicaBeforeItsPrimary(t *testing.T) {
	w := newSimulator(t, "mysql", "8.4", 3)
	w.want.Version, w.want.Parameters = "9", map[string]string{"static": "1"}
	assert.Equal(t, []string{"db-2 starts on 9", "db-1 starts on 9", "db-1 serves", "db-0 starts on 9"}, w.settle())
	assert.Equal(t, "9", w.state().RuntimeConfig(0).VersionFor("db-0"))
}

// upgradingSecondReplica stops where db-2 has passed, and db-1 has just got its new pod.
func upgradingSecondReplica(t *testing.T) *simulator {
	w := newSimulator(t, "mysql", "8.4", 3)
	w.want.Version = "9"
	for i := 0; !slices.Contains(w.story, "db-1 starts on 9"); i++ {
		require.Less(t, i, 60, w.story)
		w.round()
	}
	w.story = nil
	return w
}

func TestAnUpgradeOfMySQLGoesBackUntilTheNewVersionServes(t *testing.T) {
	for cause, c := range map[string]struct {
		member string
		fault  func(*Member)
	}{
		"db-1: no space left":        {"db-1", func(m *Member) { m.Role, m.Settings = failover.Recovering, failed(m, "no space left") }},
		"db-2: .*cloned.*error 1524": {"db-2", func(m *Member) { m.Role, m.Problem = failover.Cloning, "error 1524" }},
		"db-2: its node is gone":     {"db-2", func(m *Member) { m.Status, m.PodProblem = contract.Status{}, "its node is gone" }},
	} {
		w := upgradingSecondReplica(t)
		w.fault = func(m *Member) {
			if m.Name == c.member && m.Version == "9" {
				c.fault(m)
				m.Ready, m.PodReady = false, false
			}
		}
		assert.ElementsMatch(t, []string{"db-1 starts on 8.4", "db-2 starts on 8.4"}, w.settle(), cause)
		assert.Regexp(t, "^UpgradeFailed: "+cause+"; version 8.4 stays", w.failure())
		assert.Equal(t, "8.4", w.state().RuntimeConfig(0).VersionFor("db-2"))
	}

	w := upgradingSecondReplica(t)
	w.want.Version = "8.4"
	assert.ElementsMatch(t, []string{"db-1 starts on 8.4", "db-2 starts on 8.4"}, w.settle())
	assert.Empty(t, w.failure())
}

func failed(m *Member, cause string) contract.Settings {
	return contract.Settings{Parameters: m.Settings.Parameters, Failure: cause}
}

func TestOnlyTheReplicasThatWereChosenMayUpgradeTheirData(t *testing.T) {
	runtimeConfig := upgradingSecondReplica(t).state().RuntimeConfig(0)
	for member, version := range map[string]string{"db-0": "8.4", "db-1": "9", "db-2": "9"} {
		assert.Equal(t, version, runtimeConfig.VersionFor(member), member)
	}
}

func TestAnUpgradedReplicaThatWinsAnElectionEndsTheWayBack(t *testing.T) {
	w := upgradingSecondReplica(t)
	w.record.Electing, w.record.Established, w.want.Version = true, false, "8.4"
	w.round()
	w.record.Primary = "db-2"
	assert.Equal(t, []string{"db-2 serves", "db-0 starts on 9"}, w.settle())
	assert.Contains(t, w.failure(), "UpgradeRefused")
}

func TestThereIsNoWayBackOnceTheNewVersionHasServed(t *testing.T) {
	w := newSimulator(t, "postgres", "16", 3)
	w.want.Version = "17"
	w.runTo(Switching)
	for w.record.Fallback != nil {
		w.round()
	}
	// It has taken commits, and is in an election again before the operator's next look.
	w.record.Electing, w.record.Established, w.want.Version = true, false, "16"
	w.settle()
	assert.Equal(t, "postgres-17", w.state().Data())
	assert.Contains(t, w.failure(), "UpgradeRefused: version 16 cannot read the data of version 17")
}

func TestTheDataOfACopyThatWasGivenUpHasNoVote(t *testing.T) {
	paused := failover.New(membersOf(3))
	paused.Epoch, paused.Electing = 4, true
	first := paused.AfterCopy("db-2")
	again := first.RolledBack()
	again.Epoch++
	second := again.AfterCopy("db-2")
	assert.True(t, second.IsFromAbandonedCopy(failover.Report{Log: failover.Log{History: first.History}}))
	assert.False(t, second.IsFromAbandonedCopy(failover.Report{Log: failover.Log{History: second.History}}))
	assert.False(t, again.IsFromAbandonedCopy(failover.Report{Log: failover.Log{History: paused.History}}))
}

func TestWhichVersionsChangeTheFormatOfTheData(t *testing.T) {
	for _, c := range []struct {
		engine, from, running, to string
		want                      int
	}{
		{"postgres", "16.4", "16.4", "16.2", 0},
		{"postgres", "16", "16.4", "16.9", 0},
		{"postgres", "14.2", "14.2", "18", 1},
		{"postgres", "17", "", "16.9", -1},
		{"mysql", "8.4", "8.4.5", "8.4.2", 0},
		{"mysql", "8.4", "8.4.5", "9", 1},
		{"mysql", "9.1", "9.1.0", "9.10", 1},
		{"mysql", "9.1", "9.1.0", "9", 1},
		{"mysql", "9", "9.6.0", "9.6", 0},
		{"mysql", "9", "9.6.0", "9.7", 1},
		{"mysql", "9", "9.6.0", "9.5", -1},
		{"mysql", "9", "9.6.0", "8.4", -1},
	} {
		assert.Equal(t, c.want, compareFormats(Settings{Engine: c.engine, Version: c.from},
			Settings{Engine: c.engine, Version: c.to}, c.running), "%+v", c)
	}
}
