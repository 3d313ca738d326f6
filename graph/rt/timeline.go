package rt

// timeline is the slots of a ring. Going back from the newest, the times fall. The history ends at a slot whose
// time is 0, or is from before its writer's clock was set back.
type timeline struct {
	times         []millis // nil if the poses have no times
	slots, newest int
}

// findNewest tells the two meanings of the head apart. It is the slot after the newest, which is unused or the
// oldest; but DSR until 2024 made it the newest, and then the times fall on both sides of it.
func (l *timeline) findNewest(head int) int {
	if head == l.slots {
		return head - 1
	}
	if t := l.times; t != nil && t[head] >= t[l.before(head)] && t[head] > t[l.after(head)] {
		return head
	}
	return l.before(head)
}

func (l *timeline) before(slot int) int {
	if slot == 0 {
		return l.slots - 1
	}
	return slot - 1
}

func (l *timeline) after(slot int) int {
	if slot+1 == l.slots {
		return 0
	}
	return slot + 1
}

// count returns how many poses the history has.
func (l *timeline) count() int {
	if l.times == nil {
		return 1
	}
	n, last := 0, l.times[l.newest]
	for _, times := range [...][]millis{l.times[:l.newest], l.times[l.newest+1:]} {
		for i := len(times) - 1; i >= 0; i-- {
			if times[i] == 0 || times[i] > last {
				return n + 1
			}
			n, last = n+1, times[i]
		}
	}
	return n + 1
}

// slotAt returns the slot of the pose that has so many newer ones.
func (l *timeline) slotAt(age int) int {
	if age > l.newest {
		return l.newest - age + l.slots
	}
	return l.newest - age
}

func (l *timeline) timeOf(slot int) millis {
	if l.times == nil {
		return 0
	}
	return l.times[slot]
}
