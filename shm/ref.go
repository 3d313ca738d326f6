package shm

// IsRef reports whether a number from outside is a Ref, in use or not. Head pages stay what they are, so the
// answer holds for good.
func (s *Segment) IsRef(ref Ref) bool {
	page := uint32(ref / pageWords)
	if page < s.firstPage || !s.backed(uint64(ref)+1) {
		return false
	}
	class, ok := s.pageState(page).class()
	return ok && class == headClass
}
