package engine

import (
	"fmt"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// Few is how many items Some lists.
const Few = 5

// Some lists the first few items for a message, and counts the rest.
func Some[T any](items []T) string { return UpTo(Few, items) }

// UpTo lists at most that many items, and counts the rest.
func UpTo[T any](most int, items []T) string {
	if len(items) == 0 {
		return "none"
	}
	list := strings.Join(seq.Map(items[:min(len(items), most)], func(item T) string { return fmt.Sprint(item) }), ", ")
	if len(items) > most {
		list += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return list
}

// PasswordHint says what may be wrong with a password that the server refused.
func PasswordHint(password string) string {
	switch {
	case password == "":
		return "no password was given"
	case strings.HasSuffix(password, "\n"):
		return "the password ends in a newline, as `echo` leaves one; store it without"
	case strings.TrimSpace(password) != password:
		return "the password begins or ends with a space; check that it belongs there"
	}
	return "check the user name and the password"
}
