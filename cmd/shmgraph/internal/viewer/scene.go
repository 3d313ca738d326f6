package viewer

import (
	"errors"
	"net/url"
	"slices"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/lww"
)

// rowsPerSecond paces a page. Each record that is read has to be fetched back from this core's cache by its next write.
const rowsPerSecond = 4000

// scene is the poses and shapes that have changed since a version. A page composes the poses itself,
// so that a robot that moves is one row, whatever it carries.
type scene struct {
	Version    uint64      `json:"version"`
	Rest       float64     `json:"rest"` // the seconds that a page should let pass before it asks again
	Placements []placement `json:"placements"`
	Shapes     []shape     `json:"shapes"`
}

// placement is a node's pose under its parent. Edge is 0 if it no longer has one.
type placement struct {
	Key         uint64     `json:"key"`
	Parent      uint64     `json:"parent"`
	Edge        uint64     `json:"edge"`
	Translation [3]float32 `json:"translation"`
	Rotation    [3]float32 `json:"rotation"`
	Quaternion  [4]float32 `json:"quaternion"`
	Written     float64    `json:"written"`
	Rate        float32    `json:"rate"`
	Problem     string     `json:"problem,omitempty"`
}

// markScene notes what an event changes in the scene.
func (m *model) markScene(it *item, event *graph.Event) {
	next := m.tick + 1
	if event.IsEdge {
		if it.typ != rt.EdgeType {
			return
		}
		// The list is replaced, never changed, so a reader can keep it.
		if child := it.to; event.Kind == graph.Inserted {
			child.mounts = append(slices.Clip(child.mounts), it)
		} else if event.Kind == graph.Deleted {
			child.mounts = slices.DeleteFunc(slices.Clone(child.mounts), func(mount *item) bool { return mount == it })
		}
		it.to.moved, m.scene = next, next
		return
	}
	for _, name := range event.Attrs {
		if shapeAttrs[name] {
			it.reshaped, m.scene = next, next
		} else if len(it.mounts) > 1 && name == "parent" {
			it.moved, m.scene = next, next
		}
	}
}

// move is a node whose place has changed, with the RT edges that enter it.
type move struct {
	node   *item
	mounts []*item
	rate   float64
}

func (m *model) sceneSince(since uint64) (version uint64, moves []move, reshaped []*item) {
	now := lww.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, it := range m.byKey {
		if it.moved > since {
			moved := move{node: it, mounts: it.mounts}
			for _, mount := range it.mounts {
				moved.rate = max(moved.rate, mount.meters["rt_translation"].rate(now), mount.meters["rt_rotation_euler_xyz"].rate(now))
			}
			moves = append(moves, moved)
		}
		if it.reshaped > since {
			reshaped = append(reshaped, it)
		}
	}
	return m.tick, moves, reshaped
}

func (s *Server) scene(query url.Values) (any, error) {
	since, err := numberIn(query, "since")
	if err != nil {
		return nil, err
	}
	version, moves, reshaped := s.model.sceneSince(since)
	result := scene{version, float64(len(moves)+len(reshaped)) / rowsPerSecond, make([]placement, len(moves)), make([]shape, 0, len(reshaped))}
	for i, moved := range moves {
		row := &result.Placements[i]
		row.Key, row.Rate = moved.node.key, float32(moved.rate)
		if err := s.place(row, moved); err != nil {
			row.Problem = clip(err.Error(), longestLabel)
		}
	}
	for _, it := range reshaped {
		if row, err := shapeOf(it); err == nil {
			result.Shapes = append(result.Shapes, row)
		} else if !errors.Is(err, graph.ErrNotFound) {
			return nil, err
		}
	}
	return result, nil
}

func (s *Server) place(row *placement, moved move) error {
	if len(moved.mounts) == 0 {
		return nil
	}
	mount, err := s.chooseMount(moved)
	row.Parent, row.Edge = mount.from.key, mount.key
	if err != nil {
		return err
	}
	attrs, err := mount.object.Attrs()
	if err != nil {
		return err
	}
	pose, _, err := rt.PoseIn(attrs, rt.Query{})
	if err != nil {
		return err
	}
	for _, attr := range attrs {
		row.Written = max(row.Written, seconds(attr.Stamp().Time))
	}
	q := pose.Angles.Quaternion()
	row.Quaternion = [4]float32{float32(q.X), float32(q.Y), float32(q.Z), float32(q.W)}
	for axis := range 3 {
		row.Translation[axis], row.Rotation[axis] = float32(pose.Translation[axis]), float32(pose.Angles[axis])
	}
	return nil
}

// chooseMount follows the agents' choice between several parents. With an error, it gives the first.
func (s *Server) chooseMount(moved move) (*item, error) {
	if len(moved.mounts) == 1 {
		return moved.mounts[0], nil
	}
	parent, err := s.tree.Parent(moved.node.object.(graph.Node))
	i := slices.IndexFunc(moved.mounts, func(mount *item) bool { return mount.from.object.(graph.Node).ID() == parent.ID() })
	return moved.mounts[max(i, 0)], err
}
