package shm

// Version is one state of one object. Unlike a Seen it can be kept: a claimed head is never one, since
// a commit changes what such a head leads to without changing the head. The zero Version is never current.
type Version struct {
	ref  Ref
	head head
}

// VersionOf returns an object's present version, or the zero Version if it is absent or claimed.
func (s *Segment) VersionOf(ref Ref) Version {
	if !s.usable() || !s.backed(uint64(ref)+1) {
		return Version{}
	}
	h := head(s.word(uint64(ref)).Load()) // Pair 4
	if h.state() != headRecord {
		return Version{}
	}
	return Version{ref, h}
}

// FirstChanged returns the position of the first version that is no longer current, or -1.
func (s *Segment) FirstChanged(versions []Version) int {
	base, limit := s.base, s.limit.Load()
	if !s.usable() {
		limit = 0
	}
	fenceLoads()
	for i, v := range versions {
		if v.head == 0 || uint64(v.ref) >= limit || head(wordAt(base, uint64(v.ref)).Load()) != v.head { // Pair 4
			return i
		}
	}
	return -1
}
