package rotation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/controller"
	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

// mountDelay is how long after a write of the Secret a new pod may still be given what it held before.
const mountDelay = 2 * time.Second

// Observation is what is known of those who use the credentials.
type Observation struct {
	// Serving says that a primary admits clients, and W is the number of replicas that a commit waits for.
	Serving bool
	W       int
	// Members are those whose agents answer.
	Members []Member
	// Declared is the generation of the passwords that the primary has given to the declared accounts.
	Declared int64
	// Jobs are those that have not ended. Each reads its login once.
	Jobs []Job
}

// Member is what an agent has answered.
type Member struct {
	contract.CredentialsStatus
	Name                  string
	Primary, Voter, Ready bool
}

// Job is a Job's pod that has a login of the Database.
type Job struct {
	Name    string
	Created time.Time
}

// Step returns what the Secret is to hold next, and what a rotation that is due or under way is doing.
func Step(k Keyring, want Intent, o Observation, now time.Time) (next Keyring, activity string) {
	k.Credentials = maps.Clone(k.Credentials)
	// The Secret was lost, or an older copy has been put back. It is still what the servers must follow.
	for _, m := range o.Members {
		if m.Accepted > k.Credentials.Generation() {
			k.advanceGeneration(m.Accepted)
		}
	}
	if !k.Staged {
		if !k.due(want, now) {
			return k, ""
		}
		if waiting := cmp.Or(k.awaitMembers(o), k.awaitJobs(o), k.awaitPooler(now)); waiting != "" {
			return k, waiting
		}
		k.stage(want)
	}
	if waiting := k.awaitMembers(o); waiting != "" {
		return k, waiting
	}
	if len(want.Declared) > 0 && o.Declared != k.Credentials.Generation() {
		return k, "waiting for the declared users to take the passwords"
	}
	k.swap(want, now)
	return k, ""
}

func (k Keyring) due(want Intent, now time.Time) bool {
	return want.Request != "" && want.Request != k.Request || want.Every > 0 && !now.Before(k.NextDue(want))
}

// Behind lists the members whose agents have yet to see the credentials.
func (k Keyring) Behind(o Observation) []string {
	return o.names(func(m Member) bool { return m.Seen != k.Digest })
}

// awaitMembers returns "" once every server that clients may reach takes the passwords, and so does
// whichever wins an election.
func (k Keyring) awaitMembers(o Observation) string {
	if !o.Serving {
		return "waiting for a primary"
	}
	if behind := k.Behind(o); len(behind) > 0 {
		return fmt.Sprintf("waiting for %s to read the Secret", strings.Join(behind, ", "))
	}
	generation := k.Credentials.Generation()
	if lacking := o.names(func(m Member) bool { return (m.Primary || m.Ready) && m.Accepted != generation }); len(lacking) > 0 {
		return fmt.Sprintf("waiting for %s to take the passwords", strings.Join(lacking, ", "))
	}
	if holding := o.names(func(m Member) bool { return m.Voter && !m.Primary && m.Accepted == generation }); len(holding) < o.W {
		return fmt.Sprintf("waiting for %d of the replicas to take the passwords", o.W)
	}
	return ""
}

// awaitJobs returns "" once no Job can have the previous password, which the next rotation ends.
func (k Keyring) awaitJobs(o Observation) string {
	i := slices.IndexFunc(o.Jobs, func(j Job) bool { return !j.Created.After(k.Since.Add(mountDelay)) })
	if !k.Rotated || i < 0 {
		return ""
	}
	return fmt.Sprintf("waiting for pod %s to end, as it may use the previous password", o.Jobs[i].Name)
}

// awaitPooler returns "" once the pooler's pods have the password in use, as the next rotation ends the previous one.
func (k Keyring) awaitPooler(now time.Time) string {
	if k.Rotated && k.Credentials[contract.PoolerAccount.PasswordKey()] != "" && now.Before(k.Since.Add(controller.MountRefreshTime)) {
		return "waiting for the pooler to read the passwords of the last rotation"
	}
	return ""
}

func (o Observation) names(test func(Member) bool) (names []string) {
	for _, m := range o.Members {
		if test(m) {
			names = append(names, m.Name)
		}
	}
	return names
}
