package viewer

import "time"

const meterWindow = int64(2 * time.Second)

// meter measures a rate from the times of the writes themselves, over the last one or two windows.
type meter struct {
	current, next span
	last          int64
}

// span counts the writes after the one at its start.
type span struct {
	start int64
	count int
}

func (m *meter) add(at int64) {
	if m.last == 0 || m.stopped(at) {
		*m = meter{span{start: at}, span{start: at}, at}
		return
	}
	m.current.count++
	m.next.count++
	m.last = max(m.last, at)
	if m.last-m.next.start >= meterWindow {
		m.current, m.next = m.next, span{start: m.last}
	}
}

// stopped reports whether the writes have missed three periods, and a second for the watcher's own delay.
func (m *meter) stopped(now int64) bool {
	return m.current.count > 0 && now-m.last > 3*(m.last-m.current.start)/int64(m.current.count)+int64(time.Second)
}

// rate returns writes a second.
func (m *meter) rate(now int64) float64 {
	if m == nil || m.last == m.current.start || m.stopped(now) {
		return 0
	}
	return float64(m.current.count) / seconds(m.last-m.current.start)
}
