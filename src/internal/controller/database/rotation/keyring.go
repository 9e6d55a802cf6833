// Package rotation decides what a Database's Secret of credentials holds. It does no I/O.
//
// A rotation has two steps, each one write of that Secret. The first puts new passwords in the place of the
// alternates, so that the servers take them besides those in use. The second swaps the two, which changes
// nothing on the servers. Each waits until the members have applied the write before.
package rotation

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-db/holdfast/src/internal/instance/contract"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// stateKey is in the same Secret as the passwords, so that the two never disagree.
const stateKey = "rotation.json"

// State is what the operator remembers of rotations.
type State struct {
	// Digest is that of the credentials as the operator left them. It tells an edit by hand.
	Digest string `json:"digest"`
	// Since is when the passwords in use came to be, and Rotated says that they are not the first.
	Since   time.Time `json:"since"`
	Rotated bool      `json:"rotated,omitempty"`
	// Staged says that the alternates are the next passwords, made when the annotation was StagedFor.
	Staged    bool   `json:"staged,omitempty"`
	StagedFor string `json:"stagedFor,omitempty"`
	// Request is the last value of the annotation that was carried out.
	Request string `json:"request,omitempty"`
}

// Intent is what the Database asks for.
type Intent struct {
	// Config has its engine and its owner.
	Config contract.Config
	// Declared are the accounts of its users and its pooler.
	Declared []contract.Roles
	// Every is zero for never.
	Every   time.Duration
	Request string
}

// Keyring is the contents of the Secret.
type Keyring struct {
	State
	Credentials contract.Credentials
}

// Load makes what the Secret's data lacks. A new Secret counts the annotation as carried out.
func Load(data map[string][]byte, want Intent, now time.Time) Keyring {
	k := Keyring{Credentials: contract.Credentials{}}
	for key, value := range data {
		k.Credentials[key] = string(value)
	}
	if json.Unmarshal(data[stateKey], &k.State) != nil || k.Since.IsZero() {
		k.State = State{Since: now.UTC().Truncate(time.Second), Request: want.Request}
	}
	c := k.Credentials
	declaredChanged := dropUndeclared(c, want) ||
		slices.ContainsFunc(want.Declared, func(r contract.Roles) bool { return c[r.Account.PasswordKey()] == "" })
	for _, r := range want.accounts() {
		current, _ := c.LoginsOf(want.Config.Engine, r)
		c[r.Account.UsernameKey()] = current.User
	}
	for inUse, alternate := range want.pairs() {
		if c[inUse] == "" {
			c[inUse] = rand.Text()
		}
		if k.Staged && c[alternate] == "" {
			c[alternate] = rand.Text()
		}
	}
	if c.Digest() != k.Digest || declaredChanged {
		k.advanceGeneration(c.Generation())
	}
	return k
}

// dropUndeclared removes the keys of users and of a pooler that are gone, and reports whether there were any.
func dropUndeclared(c contract.Credentials, want Intent) bool {
	count := len(c)
	maps.DeleteFunc(c, func(key, _ string) bool {
		isOf := func(r contract.Roles) bool { return strings.HasPrefix(key, string(r.Account)+"-") }
		return (strings.HasPrefix(key, contract.UserKeyPrefix) || isOf(want.Config.Roles(contract.PoolerAccount))) &&
			!slices.ContainsFunc(want.Declared, isOf)
	})
	return len(c) < count
}

// Data returns what the Secret is to hold.
func (k Keyring) Data() map[string][]byte {
	data := map[string][]byte{}
	for key, value := range k.Credentials {
		data[key] = []byte(value)
	}
	data[stateKey], _ = json.Marshal(k.State) // it holds nothing that JSON cannot
	return data
}

// NextDue is zero if rotations happen only on request.
func (k Keyring) NextDue(want Intent) time.Time {
	if want.Every == 0 {
		return time.Time{}
	}
	return k.Since.Add(want.Every)
}

func (want Intent) accounts() []contract.Roles {
	return append(seq.Map(contract.Accounts, want.Config.Roles), want.Declared...)
}

// pairs gives the key of each secret in use, and that of its alternate.
func (want Intent) pairs() map[string]string {
	keys := map[string]string{contract.TokenKey: contract.AlternateTokenKey}
	for _, r := range want.accounts() {
		keys[r.Account.PasswordKey()] = r.Account.AlternateKey()
	}
	return keys
}

// advanceGeneration sets the generation of the credentials to one more than the given one.
func (k *Keyring) advanceGeneration(generation int64) {
	k.Credentials[contract.GenerationKey] = strconv.FormatInt(max(generation, 0)+1, 10)
	k.Digest = k.Credentials.Digest()
}

func (k *Keyring) stage(want Intent) {
	for _, alternate := range want.pairs() {
		k.Credentials[alternate] = rand.Text()
	}
	k.Staged, k.StagedFor = true, want.Request
	k.advanceGeneration(k.Credentials.Generation())
}

// swap keeps the generation. A MySQL primary would otherwise change an account just as its replicas log in
// again, and that change keeps them out while it waits for them.
func (k *Keyring) swap(want Intent, now time.Time) {
	c := k.Credentials
	for _, r := range want.accounts() {
		_, next := c.LoginsOf(want.Config.Engine, r)
		c[r.Account.UsernameKey()] = next.User
	}
	for inUse, alternate := range want.pairs() {
		c[inUse], c[alternate] = c[alternate], c[inUse]
	}
	if k.StagedFor != "" {
		k.Request = k.StagedFor
	}
	k.State = State{Digest: c.Digest(), Since: now.UTC().Truncate(time.Second), Rotated: true, Request: k.Request}
}
