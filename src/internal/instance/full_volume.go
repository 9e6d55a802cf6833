package instance

import "errors"

// A server that fails for lack of room looks like one whose data is broken. A clone would fail too, and would first give
// up a copy of the rows. So such a member keeps its data, and tries again until the volume has grown.

var errVolumeFull = errors.New("the volume is full; raise storage, or set autoGrow")

// isFull allows for a server that has removed the file which it could not finish, such as a segment of its log.
func (v volume) isFull() bool {
	space, known := v.space()
	return known && space.Free < min(64<<20, space.Total/10)
}
