package rotation

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
)

var (
	created  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	later    = created.Add(time.Hour)
	postgres = Intent{Config: contract.Config{Engine: "postgres", Owner: "app"}}
)

func (want Intent) asking(request string) Intent {
	want.Request = request
	return want
}

// upToDate is the view of three members that have applied a keyring.
func upToDate(k Keyring) Observation {
	status := contract.CredentialsStatus{Seen: k.Digest, Accepted: k.Credentials.Generation()}
	o := Observation{Serving: true, W: 1}
	for i, name := range []string{"db-0", "db-1", "db-2"} {
		o.Members = append(o.Members, Member{CredentialsStatus: status, Name: name, Primary: i == 0, Voter: true, Ready: true})
	}
	return o
}

func rotated(k Keyring, want Intent, now time.Time) Keyring {
	k, _ = Step(k, want, upToDate(k), now)
	k, _ = Step(k, want, upToDate(k), now)
	return k
}

func TestEverySecretIsReplacedAndThePreviousKept(t *testing.T) {
	for engine, users := range map[string][]string{"postgres": {"holdfast_owner_alt", "app"}, "mysql": {"app", "app"}} {
		want := Intent{Config: contract.Config{Engine: engine, Owner: "app"}}
		k := Load(nil, want, created)
		for i, request := range []string{"a", "b"} {
			before := k
			k = rotated(k, want.asking(request), later)
			for inUse, alternate := range want.pairs() {
				assert.Equal(t, before.Credentials[inUse], k.Credentials[alternate])
				assert.NotContains(t, slices.Collect(maps.Values(before.Credentials)), k.Credentials[inUse])
			}
			assert.Equal(t, users[i], k.Credentials["owner-username"])
			assert.Equal(t, State{Digest: k.Digest, Since: later, Rotated: true, Request: request}, k.State)
			assert.Equal(t, k.Data(), Load(k.Data(), want, later).Data(), "reading it back changes nothing")
		}
	}
}

func TestDeclaredAccountsAreRotatedOnceThePrimaryHasTheirPasswords(t *testing.T) {
	want, web := postgres, contract.UserRoles("web")
	first := Load(nil, want, created)
	want.Declared = contract.Declarations{Users: []contract.User{{Name: "web"}}, Pooler: true}.Accounts()
	k := Load(first.Data(), want, created)
	assert.Greater(t, k.Credentials.Generation(), first.Credentials.Generation(), "the members must refresh their mounts")
	assert.Equal(t, k.Data(), Load(k.Data(), want, later).Data())

	before := k.Credentials[web.Account.PasswordKey()]
	k = rotated(k, want.asking("a"), created)
	_, activity := Step(k, want.asking("a"), upToDate(k), created)
	assert.Contains(t, activity, "the declared users")
	o := upToDate(k)
	o.Declared = k.Credentials.Generation()
	k, _ = Step(k, want.asking("a"), o, later)
	current, previous := k.Credentials.LoginsOf("postgres", web)
	assert.Equal(t, contract.Login{User: "web", Password: before}, previous)
	assert.Equal(t, "holdfast_alt_web", current.User)

	_, activity = Step(k, want.asking("b"), upToDate(k), later.Add(time.Minute))
	assert.Contains(t, activity, "the pooler")
	for key := range Load(k.Data(), postgres, later).Credentials {
		assert.NotRegexp(t, "^(user|pooler)-", key)
	}
}

func TestOnlyANewRequestOrTheScheduleRotates(t *testing.T) {
	hourly := postgres.asking("old")
	hourly.Every = time.Hour
	k := Load(nil, hourly, created)
	assert.Equal(t, later, k.NextDue(hourly))
	assert.False(t, rotated(k, hourly, later.Add(-time.Second)).Rotated)
	assert.False(t, rotated(k, postgres, later).Rotated, "the annotation was removed")
	assert.Equal(t, later.Add(time.Hour), rotated(k, hourly, later).NextDue(hourly))

	k, _ = Step(k, postgres.asking("a"), upToDate(k), created)
	k, _ = Step(k, postgres.asking("b"), upToDate(k), created)
	assert.Equal(t, "a", k.Request, "passwords made before a request do not answer it")
	assert.Equal(t, "b", rotated(k, postgres.asking("b"), later).Request)
}

func TestNewPasswordsWaitForThoseWhoNeedThem(t *testing.T) {
	first := Load(nil, postgres, created)
	staged, _ := Step(first, postgres.asking("a"), upToDate(first), created)
	for want, harm := range map[string]func(*Observation){
		"waiting for a primary":                               func(o *Observation) { o.Serving = false },
		"waiting for db-2 to read the Secret":                 func(o *Observation) { o.Members[2].Seen, o.Members[2].Ready = first.Digest, false },
		"waiting for db-0 to take the passwords":              func(o *Observation) { o.Members[0].Accepted-- },
		"waiting for db-1 to take the passwords":              func(o *Observation) { o.Members[1].Accepted-- },
		"waiting for 1 of the replicas to take the passwords": func(o *Observation) { o.Members = o.Members[:1] },
		"": func(o *Observation) { o.Members = o.Members[:2] },
	} {
		o := upToDate(staged)
		harm(&o)
		next, activity := Step(staged, postgres.asking("a"), o, later)
		assert.Equal(t, want, activity)
		assert.Equal(t, want == "", next.Rotated, want)
	}
}

func TestThePreviousPasswordOutlastsAJobThatMayHaveIt(t *testing.T) {
	k := rotated(Load(nil, postgres, created), postgres.asking("a"), later)
	o := upToDate(k)
	o.Jobs = []Job{{"new", later.Add(time.Minute)}, {"old", created}}
	next, activity := Step(k, postgres.asking("b"), o, later.Add(time.Hour))
	assert.Equal(t, k, next)
	assert.Contains(t, activity, "pod old")
	o.Jobs = o.Jobs[:1]
	next, _ = Step(k, postgres.asking("b"), o, later.Add(time.Hour))
	assert.True(t, next.Staged)
}

func TestAnEditOrAnOldCopyOfTheSecretIsFollowed(t *testing.T) {
	old := Load(nil, postgres, created)
	k := rotated(old, postgres.asking("a"), later)
	data := k.Data()
	data["owner-password"], data["backup-username"] = []byte("chosen"), []byte("postgres")
	edited := Load(data, postgres, later)
	assert.Equal(t, "chosen", edited.Credentials["owner-password"])
	assert.Equal(t, "holdfast_backup", edited.Credentials["backup-username"], "a user is not for a person to choose")
	assert.Greater(t, edited.Credentials.Generation(), k.Credentials.Generation())

	back, _ := Step(old, postgres, upToDate(edited), later)
	assert.Equal(t, old.Credentials["owner-password"], back.Credentials["owner-password"])
	assert.Greater(t, back.Credentials.Generation(), edited.Credentials.Generation())
}

// Mounts are refreshed, passwords set and replicated, and primaries elected in any order. The operator
// remembers nothing but the Secret.
func TestNoLoginEverFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, primary := postgres, 0
		k := Load(nil, want, created)
		secret := k.Data()
		mounts, servers := slices.Repeat([]contract.Credentials{k.Credentials},
			3), slices.Repeat([]contract.Credentials{k.Credentials}, 3)
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 17), 200, 200).Draw(t, "moves") {
			switch i := move % 3; move / 3 {
			case 0:
				mounts[i] = k.Credentials
			case 1:
				if mounts[primary].Generation() >= servers[primary].Generation() {
					servers[primary] = mounts[primary]
				}
				servers[i] = servers[primary]
			case 2:
				primary = i
			case 3:
				want.Request += "x"
			default:
				o := upToDate(k)
				for i := range o.Members {
					o.Members[i].Seen, o.Members[i].Accepted, o.Members[i].Primary = mounts[i].Digest(), servers[i].Generation(), i == primary
				}
				k, _ = Step(Load(secret, want, later), want, o, later)
				secret = k.Data()
			}
			for _, user := range append(slices.Clone(mounts), k.Credentials) {
				login, _ := user.Logins(want.Config, contract.ReplicationAccount)
				for _, server := range servers {
					current, alternate := server.Logins(want.Config, contract.ReplicationAccount)
					require.Contains(t, []contract.Login{current, alternate}, login)
				}
			}
		}
	})
}
