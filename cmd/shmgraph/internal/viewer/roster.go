package viewer

import (
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/lww"
)

const mostGone = 100

// member is an agent's time on the graph.
type member struct {
	id           uint32
	name         string
	joined, left int64
}

// roster remembers the agents, the last of those that have gone included.
type roster struct {
	alive      map[uint32]member
	gone       []member // the latest first
	departures uint64
}

func (r *roster) join(event *graph.Event) {
	if r.alive == nil {
		r.alive = map[uint32]member{}
	}
	r.alive[event.Author] = member{id: event.Author, name: event.Name, joined: event.Time}
}

func (r *roster) leave(event *graph.Event) {
	leaver := r.alive[event.Author]
	leaver.id, leaver.name, leaver.left = event.Author, event.Name, event.Time
	r.departures++
	delete(r.alive, event.Author)
	r.gone = slices.Insert(r.gone[:min(len(r.gone), mostGone-1)], 0, leaver)
}

// author names the writer of a stamp. Ids are used again, so the time must fit too.
func (r *roster) author(stamp lww.Stamp) string {
	if m, ok := r.alive[stamp.Agent]; ok && m.joined <= stamp.Time {
		return label(m.name)
	}
	for _, m := range r.gone {
		if m.id == stamp.Agent && m.joined <= stamp.Time && stamp.Time <= m.left {
			return label(m.name) + " (gone)"
		}
	}
	return fmt.Sprintf("agent %d (gone)", stamp.Agent)
}
