package mysql

import (
	"crypto/sha256"
	"fmt"
)

// dualPassword has the digests of the two passwords that an account can have. One that it lacks is empty.
type dualPassword struct{ primary, retained string }

// passwordChange is what ALTER USER is told after the account's name, and what the account has then.
type passwordChange struct {
	clause string
	result dualPassword
}

// changesTo gives an account just these passwords, of which the alternate may be empty. One of them that it
// has already works throughout.
func (have dualPassword) changesTo(current, alternate string) (changes []passwordChange) {
	set := func(password string) {
		clause := "IDENTIFIED BY " + literal(password)
		if have.primary != "" {
			clause += " RETAIN CURRENT PASSWORD"
		}
		have = dualPassword{digest(password), have.primary}
		changes = append(changes, passwordChange{clause, have})
	}
	if alternate == "" || alternate == current {
		if have.primary != digest(current) {
			set(current)
		}
		if have.retained != "" {
			changes = append(changes, passwordChange{"DISCARD OLD PASSWORD", dualPassword{primary: have.primary}})
		}
		return changes
	}

	// A change keeps only the primary password, so one that is to stay must become that first.
	first, second := alternate, current
	if have.primary == digest(current) || have.primary != digest(alternate) && have.retained == digest(current) {
		first, second = current, alternate
	}
	if have.primary != digest(first) {
		set(first)
	}
	if have.retained != digest(second) || len(changes) > 0 {
		set(second)
	}
	return changes
}

func digest(text string) string {
	sum := sha256.Sum256([]byte("holdfast:" + text))
	return fmt.Sprintf("%x", sum[:8])
}
