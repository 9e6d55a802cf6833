package wal

import (
	"fmt"
	"strings"
)

// Timeline is a span of the log that one primary wrote.
type Timeline struct {
	ID    uint32
	Start uint64
}

// HistoryFile returns the name of the file that lists a timeline's ancestors.
func HistoryFile(timeline uint32) string { return fmt.Sprintf("%08X.history", timeline) }

// ParseHistory returns a timeline's ancestors from its history file, the oldest first, and then the timeline itself.
func ParseHistory(timeline uint32, file string) ([]Timeline, error) {
	var all []Timeline
	var start uint64
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var id, high, low uint32
		if _, err := fmt.Sscanf(line, "%d %X/%X", &id, &high, &low); err != nil {
			return nil, fmt.Errorf("%s is malformed: %w", HistoryFile(timeline), err)
		}
		all, start = append(all, Timeline{id, start}), uint64(high)<<32|uint64(low)
	}
	return append(all, Timeline{timeline, start}), nil
}

// SegmentStart returns the position at which the segment of that file name begins.
func SegmentStart(name string, segmentBytes int64) (start uint64, isSegment bool) {
	const nameLength = 24
	var timeline, high, low uint32
	_, err := fmt.Sscanf(name, "%8X%8X%8X", &timeline, &high, &low)
	return uint64(high)<<32 + uint64(low)*uint64(segmentBytes), err == nil && len(name) == nameLength
}
