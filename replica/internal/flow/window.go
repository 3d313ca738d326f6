package flow

import "time"

const (
	minWindow = 16 << 10
	maxWindow = 4 << 20
	// On a short route more than nearWindow would only keep the receiver's cores from the other lane.
	// A longer one gets what fills a gigabit link twice.
	nearWindow          = 256 << 10
	bytesPerMicrosecond = 250
	// maxPiece is about a tenth of a millisecond of work, so other goroutines never wait long behind one.
	maxPiece = 128 << 10
	// tolerated is the queueing that the window may cause, besides half of the route's own round trip.
	tolerated = 25 * time.Millisecond
)

// window is how many bytes may be unacknowledged. It shrinks when round trips grow, so that on a slow link changes
// wait in the graph, where later ones replace them, and not in a queue in front of the other lane.
type window struct {
	bytes   int
	fastest time.Duration // the round trip with nothing queued
}

// acknowledged adapts the window to so many bytes that took roundTrip. Only a window that was in the way grows.
func (w *window) acknowledged(bytes int, roundTrip time.Duration, wasFull bool) {
	if w.fastest == 0 || roundTrip < w.fastest {
		w.fastest = roundTrip
	}
	switch queued := roundTrip-w.fastest > tolerated+w.fastest/2; {
	case queued && w.bytes == minWindow:
		w.fastest += (roundTrip - w.fastest) / 8 // the route itself has become slower
	case queued:
		w.bytes = max(w.bytes-bytes/2, minWindow)
	case wasFull:
		w.bytes = min(w.bytes+bytes, max(nearWindow, int(w.fastest.Microseconds())*bytesPerMicrosecond), maxWindow)
	}
}

// piece returns the most to send at once. Four fit, so that the link is busy while one is acknowledged.
func (w *window) piece() int { return min(w.bytes/4, maxPiece) }
