package demo

import (
	"math"

	"github.com/shmgraph/shmgraph/graph"
)

// The room, in metres, as its ceiling camera sees it.
const (
	roomWidth, roomDepth    = 8, 6
	imageWidth, imageHeight = 640, 480
	pixelsPerMetre          = imageWidth / roomWidth
)

// There is always one cup of each colour, and a colour is one channel of the image.
var colours = [...]string{"red", "green", "blue"}

const (
	rootName, roomName, baseName, cameraName = "root", "room", "robot", "ceiling_camera"

	cupType, meterType = "cup", "meter"
	poseType, goalType = "RT", "goes_to"
)

var (
	translation = graph.NewKey[[]float32]("rt_translation")
	rotation    = graph.NewKey[[]float32]("rt_rotation_euler_xyz")
	image       = graph.NewKey[[]byte]("rgb")
	frameNumber = graph.NewKey[uint64]("frame")
	colourIndex = graph.NewKey[int32]("colour")
	collected   = graph.NewKey[bool]("collected")
	cupsTaken   = graph.NewKey[[]uint64]("cups_taken") // on the robot, by colour
)

type point struct{ x, y float64 }

var startingPoint = point{roomWidth / 2, roomDepth / 2}

func (p point) distanceTo(q point) float64 { return math.Hypot(q.x-p.x, q.y-p.y) }

// pose returns the attributes of an RT edge.
func (p point) pose(heading float64) []graph.Attr {
	return []graph.Attr{
		translation.Is([]float32{float32(p.x), float32(p.y), 0}),
		rotation.Is([]float32{0, 0, float32(heading)}),
	}
}

func positionOf(pose graph.Edge) (point, error) {
	var buffer [3]float32
	xyz, err := graph.Append(buffer[:0], translation, pose)
	if err != nil || len(xyz) < 2 {
		return point{}, err
	}
	return point{float64(xyz[0]), float64(xyz[1])}, nil
}

// scene holds the parts of the graph that are there throughout.
type scene struct {
	g                        *graph.Graph
	root, room, base, camera graph.Node
	basePose                 graph.Edge
}

func buildScene(g *graph.Graph) error {
	return g.Update(func(tx *graph.Tx) error {
		root, err := tx.InsertNode(rootName, "root")
		if err != nil {
			return err
		}
		room, err := place(tx, root, point{}, roomName, "room")
		if err != nil {
			return err
		}
		if _, err := place(tx, room, startingPoint, cameraName, "camera"); err != nil {
			return err
		}
		_, err = place(tx, room, startingPoint, baseName, "robot", cupsTaken.Is(make([]uint64, len(colours))))
		return err
	})
}

// place inserts a node with its pose in the parent's frame.
func place(tx *graph.Tx, parent graph.Node, at point, name, typ string, attrs ...graph.Attr) (graph.Node, error) {
	node, err := tx.InsertNode(name, typ, attrs...)
	if err == nil {
		_, err = tx.SetEdge(parent, node, poseType, at.pose(0)...)
	}
	return node, err
}

func findScene(g *graph.Graph) (s scene, err error) {
	s.g = g
	for name, node := range map[string]*graph.Node{rootName: &s.root, roomName: &s.room, baseName: &s.base, cameraName: &s.camera} {
		if *node, err = g.NodeByName(name); err != nil {
			return s, err
		}
	}
	s.basePose, err = g.EdgeByKey(s.room, s.base, poseType)
	return s, err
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
	pose, err := tx.EdgeByKey(tx.Node(s.room), node, poseType)
	if err != nil {
		return c, err
	}
	if c.at, err = positionOf(pose); err != nil {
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
