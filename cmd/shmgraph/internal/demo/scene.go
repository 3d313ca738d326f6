package demo

import (
	"math"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
)

const (
	rootName, roomName, routeName   = "root", "room", "route"
	baseName, cameraName, laserName = "robot", "camera", "laser"

	cupType, meterType, goalType = "cup", "meter", "goes_to"
)

// DSR's attributes.
var (
	width          = graph.NewKey[float32]("width_m")
	depth          = graph.NewKey[float32]("depth_m")
	height         = graph.NewKey[float32]("height_m")
	paint          = graph.NewKey[string]("color")
	laserAngles    = graph.NewKey[[]float32]("laser_angles")
	laserDistances = graph.NewKey[[]float32]("laser_dists")
	routeX         = graph.NewKey[[]float32]("path_x_values")
	routeY         = graph.NewKey[[]float32]("path_y_values")
)

// The demo's own.
var (
	colourIndex = graph.NewKey[int32]("colour")
	collected   = graph.NewKey[bool]("collected")
	cupsTaken   = graph.NewKey[[]uint64]("cups_taken") // on the robot, by colour
)

// point is on the floor, in the room's frame.
type point struct{ x, y float64 }

func onFloor(v rt.Vector) point { return point{v[0], v[1]} }

func (p point) distanceTo(q point) float64 { return math.Hypot(q.x-p.x, q.y-p.y) }

// scene holds the parts of the graph that are there throughout.
type scene struct {
	g                                      *graph.Graph
	tree                                   *rt.Tree
	root, room, route, base, camera, laser graph.Node
}

func buildScene(g *graph.Graph) error {
	return g.Update(func(tx *graph.Tx) error {
		tree := rt.New(g).In(tx)
		root, err := tx.InsertNode(rootName, "root", graph.NewKey[int32]("level").Is(0))
		if err != nil {
			return err
		}
		room, err := tree.Insert(root, roomName, "room", rt.Pose{Static: true})
		if err != nil {
			return err
		}
		if _, err := tree.Insert(room, routeName, "path_to_target", rt.Pose{Translation: rt.Vector{0, 0, 0.02}, Static: true}); err != nil {
			return err
		}
		base, err := tree.Insert(room, baseName, "robot", rt.Pose{History: poseHistory}, cupsTaken.Is(make([]uint64, len(colours))))
		if err != nil {
			return err
		}
		if err := placeAll(tree, base, chassis, mast, cameraMount, laserMount); err != nil {
			return err
		}
		return placeAll(tree, room, append([]box{floor}, furniture...)...)
	})
}

// place inserts a box's node with its pose.
func place(tree *rt.Tree, parent graph.Node, b box, attrs ...graph.Attr) (graph.Node, error) {
	attrs = append(attrs, width.Is(float32(b.size[0])), depth.Is(float32(b.size[1])), height.Is(float32(b.size[2])), paint.Is(b.colour.String()))
	return tree.Insert(parent, b.name, b.typ, rt.Pose{Translation: b.centre, Static: true}, attrs...)
}

func placeAll(tree *rt.Tree, parent graph.Node, boxes ...box) error {
	for _, b := range boxes {
		if _, err := place(tree, parent, b); err != nil {
			return err
		}
	}
	return nil
}

func findScene(g *graph.Graph) (s scene, err error) {
	s.g, s.tree = g, rt.New(g)
	for name, node := range map[string]*graph.Node{
		rootName: &s.root, roomName: &s.room, routeName: &s.route, baseName: &s.base, cameraName: &s.camera, laserName: &s.laser,
	} {
		if *node, err = g.NodeByName(name); err != nil {
			return s, err
		}
	}
	return s, nil
}

// positionOf returns where one of the room's children is.
func positionOf(tree *rt.Tree, node graph.Node) (point, error) {
	pose, _, err := tree.Pose(node, rt.Query{})
	return onFloor(pose.Translation), err
}

// cup is a cup as the tracker has put it into the graph.
type cup struct {
	node      graph.Node
	at        point
	colour    int32
	collected bool
}

func (s scene) readCup(tx *graph.Tx, node graph.Node) (c cup, err error) {
	c.node = node
	if c.at, err = positionOf(s.tree.In(tx), node); err != nil {
		return c, err
	}
	if c.colour, err = colourIndex.Get(node); err != nil {
		return c, err
	}
	c.collected, err = collected.Get(node)
	return c, err
}

// waitingCups returns the cups that the robot has yet to collect.
func (s scene) waitingCups(tx *graph.Tx) (cups []cup, err error) {
	for node, err := range tx.NodesByType(cupType) {
		if err != nil {
			return nil, err
		}
		c, err := s.readCup(tx, node)
		if err != nil {
			return nil, err
		}
		if !c.collected {
			cups = append(cups, c)
		}
	}
	return cups, nil
}

// goal is the planner's order to the base: the robot's one goes_to edge, and the cup that it ends at.
type goal struct {
	edge graph.Edge
	cup
}

// currentGoal returns nil if the robot has nowhere to go.
func (s scene) currentGoal(tx *graph.Tx) (*goal, error) {
	for edge, err := range tx.EdgesByType(goalType) {
		if err != nil {
			return nil, err
		}
		c, err := s.readCup(tx, edge.To())
		return &goal{edge, c}, err
	}
	return nil, nil
}
