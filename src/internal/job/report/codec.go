package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/seq"
)

// MaxBytes is where the kubelet cuts a container's termination message. It also shares 12 KiB
// equally among a pod's containers, init containers included, so a pod with more than three has
// less: see Limit.
const MaxBytes = 4096

// Limit returns the size of the longest report that survives in a pod of that many containers.
func Limit(containers int) int {
	return min(MaxBytes, 12*1024/max(containers, 1))
}

// Encode returns r in at most limit bytes, or as near as dropping every detail gets. It gives up
// the ends of long lists and messages first, and never the outcome.
func Encode(r Report, limit int) ([]byte, error) {
	r.Version, r.Warnings = Version, merged(r.Warnings)
	for room := 1024; ; room = room * 3 / 4 {
		data, err := json.Marshal(r.abridged(room))
		if err != nil || len(data) <= limit || room == 0 {
			return data, err
		}
	}
}

// merged returns one warning for each reason, with the first few of its messages.
func merged(warnings []fault.Problem) []fault.Problem {
	const most = 3
	messages := seq.Group(warnings, func(w fault.Problem) (fault.Reason, string) { return w.Reason, w.Message })
	reasons := seq.Map(warnings, func(w fault.Problem) fault.Reason { return w.Reason })
	return seq.Map(seq.Distinct(reasons), func(reason fault.Reason) fault.Problem {
		all := messages[reason]
		message := strings.Join(all[:min(len(all), most)], "; ")
		if len(all) > most {
			message += fmt.Sprintf("; and %d more in the Job's log", len(all)-most)
		}
		return fault.Problem{Reason: reason, Message: message}
	})
}

// abridged returns a copy in which no message is longer than room, and lists shrink along with it.
func (r Report) abridged(room int) Report {
	if r.Failure != nil {
		r.Failure = &fault.Problem{Reason: r.Failure.Reason, Message: cut(r.Failure.Message, 2*room)}
	}
	r.Warnings = slices.Clone(r.Warnings)
	for i, w := range r.Warnings {
		share := min(room, 2*room/len(r.Warnings))
		if w.Reason == fault.Incomplete { // it is a restore's outcome
			share = room
		}
		r.Warnings[i].Message = cut(w.Message, share)
	}
	r.Databases = r.Databases[:min(len(r.Databases), room/32)]
	if r.Restore != nil {
		restore := *r.Restore
		restore.Databases = restore.Databases[:min(len(restore.Databases), room/32)]
		restore.Blocked = cut(restore.Blocked, room)
		r.Restore = &restore
	}
	if r.Repository != nil {
		repo := *r.Repository
		repo.Backups = repo.Backups[:min(len(repo.Backups), MaxBackups, room/32)]
		if v := repo.Verdict; v != nil {
			repo.Verdict = &Verdict{v.BackupID, v.Reason, cut(v.Message, room)}
		}
		if repo.Window != nil {
			repo.Window = new(repo.Window.withGaps(max(min(MaxGaps, room/64), 1)))
		}
		r.Repository = &repo
	}
	return r
}

// cut drops the middle of a long message, as the cause and the remedy stand at its end.
func cut(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n/2]+"…"+s[len(s)-n/2:], "")
}

// Decode reads a termination message. Text that is no report, such as a crash's last words, is an error.
func Decode(message []byte) (Report, error) {
	if len(message) > MaxBytes {
		return Report{}, fmt.Errorf("report has %d bytes, over the limit of %d", len(message), MaxBytes)
	}
	var r Report
	if err := json.Unmarshal(message, &r); err != nil {
		return Report{}, fmt.Errorf("malformed report: %w", err)
	}
	switch {
	case r.Version > Version:
		return Report{}, fmt.Errorf("report has version %d, and this operator reads up to %d; upgrade the operator", r.Version, Version)
	case r.Version < 1 || r.Finished.IsZero():
		return Report{}, errors.New("malformed report: no version or no finish time")
	case r.Failure != nil && r.Failure.Reason == "":
		return Report{}, errors.New("malformed report: a failure without a reason")
	}
	return r, nil
}
