package shm

// Version is one state of one object. Unlike a Seen it can be kept: a claimed head is never one, since
// a commit changes what such a head leads to without changing the head. The zero Version is never current.
type Version struct {
	ref  Ref
	head head
	tag  tag // the record's
}

// VersionOf returns an object's present version, or the zero Version if it is absent or claimed.
func (s *Segment) VersionOf(ref Ref) Version {
	if !s.usable() || !s.backed(uint64(ref)+1) {
		return Version{}
	}
	word := s.word(uint64(ref))
	h := head(word.Load()) // Pair 4
	if h.state() != headRecord || !s.backed(h.addr().index()+1) {
		return Version{}
	}
	v := Version{ref, h, s.tagOf(h.addr())}
	if !(Seen{word, uint64(h)}).Unchanged() {
		return Version{}
	}
	return v
}

// FirstChanged returns the position of the first version that is no longer current, or -1.
func (s *Segment) FirstChanged(versions []Version) int {
	base, limit := s.base, s.limit.Load()
	if !s.usable() {
		limit = 0
	}
	fenceLoads()
	for i := range versions {
		v := &versions[i]
		if v.head == 0 || uint64(v.ref) >= limit {
			return i
		}
		if h := head(wordAt(base, uint64(v.ref)).Load()); h != v.head && !s.isRestored(v, h) { // Pair 4
			return i
		}
	}
	return -1
}

// isRestored reports whether a head that has moved leads to the same record as before, as it does after
// a transaction that has only read it. A record's tag does not recur within serialMask versions.
func (s *Segment) isRestored(v *Version, h head) bool {
	return uint32(h) == uint32(v.head) && h.version()-v.head.version() < serialMask/2 &&
		s.backed(h.addr().index()+1) && s.tagOf(h.addr()) == v.tag
}
