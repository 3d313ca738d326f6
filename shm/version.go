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
	if !s.Usable() || !s.backed(uint64(ref)+1) {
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
	if !s.Usable() {
		limit = 1 // no Ref is 0
	}
	fenceLoads()
	for i := 0; ; i++ {
		// This loop has no call in it, so that it keeps to registers.
		for i < len(versions) && uint64(versions[i].ref)-1 < limit-1 &&
			head(wordAt(base, uint64(versions[i].ref)).Load()) == versions[i].head { // Pair 4
			i++
		}
		if i == len(versions) {
			return -1
		}
		if !s.isRestored(&versions[i]) {
			return i
		}
	}
}

// isRestored reports whether a head that has moved leads to the same record as before, as it does after
// a transaction that has only read it. A record's tag does not recur within serialMask versions.
func (s *Segment) isRestored(v *Version) bool {
	if v.ref == 0 || !s.Usable() || !s.backed(uint64(v.ref)+1) {
		return false
	}
	h := head(s.word(uint64(v.ref)).Load()) // Pair 4
	return uint32(h) == uint32(v.head) && h.version()-v.head.version() < serialMask/2 &&
		s.backed(h.addr().index()+1) && s.tagOf(h.addr()) == v.tag
}
