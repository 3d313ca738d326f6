package graph_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/shmgraph/shmgraph/graph"
)

// exampleSettings names a graph in a directory of its own. A real agent can leave Dir empty.
func exampleSettings() (settings graph.GraphSettings, remove func()) {
	dir := orPanic(os.MkdirTemp("", "shmgraph-example"))
	return graph.GraphSettings{Name: "robot", Dir: dir}, func() { panicOn(os.RemoveAll(dir)) }
}

func exampleGraph() (g *graph.Graph, remove func()) {
	settings, removeDir := exampleSettings()
	g = orPanic(graph.Open(settings))
	return g, func() { panicOn(g.Close()); removeDir() }
}

func panicOn(err error) {
	if err != nil {
		panic(err)
	}
}

func orPanic[T any](value T, err error) T {
	panicOn(err)
	return value
}

// Two agents share a graph. They would normally be two processes.
func Example() {
	settings, remove := exampleSettings()
	defer remove()
	speed := graph.NewKey[float32]("speed")

	driver := orPanic(graph.Open(settings)) // the first to open it creates it
	base := orPanic(driver.InsertNode("base", "robot", speed.Is(0)))
	panicOn(speed.Set(base, 0.4))
	panicOn(driver.Close())

	planner := orPanic(graph.Open(settings))
	fmt.Println(speed.Get(orPanic(planner.NodeByName("base"))))
	panicOn(planner.Close())
	// Output: 0.4 <nil>
}

func ExampleKey() {
	g, remove := exampleGraph()
	defer remove()
	speed, position := graph.NewKey[float32]("speed"), graph.NewKey[[2]float32]("position")

	base := orPanic(g.InsertNode("base", "robot"))
	panicOn(base.Set(speed.Is(0.4), position.Is([2]float32{1, 2}))) // both at one instant
	fmt.Println(orPanic(position.Get(base)))

	err := graph.NewKey[string]("speed").Set(base, "fast")
	fmt.Println("wrong type:", errors.Is(err, graph.ErrType))

	panicOn(speed.Remove(base))
	_, err = speed.Get(base)
	fmt.Println("removed:", errors.Is(err, graph.ErrNotFound))
	// Output:
	// [1 2]
	// wrong type: true
	// removed: true
}

func ExampleGraph_SetEdge() {
	g, remove := exampleGraph()
	defer remove()
	translation := graph.NewKey[[]float32]("rt_translation")

	room, base := orPanic(g.InsertNode("room", "room")), orPanic(g.InsertNode("base", "robot"))
	orPanic(g.SetEdge(room, base, "RT", translation.Is([]float32{1, 2, 0})))

	for edge, err := range room.EdgesOut() {
		panicOn(err)
		fmt.Println(edge.Type(), edge.To().Name(), orPanic(translation.Get(edge)))
	}
	// Output: RT base [1 2 0]
}

// A transaction commits only if what it read is still current. Otherwise it runs again.
func ExampleGraph_Update() {
	g, remove := exampleGraph()
	defer remove()
	cups := graph.NewKey[int32]("cups")
	shelf, tray := orPanic(g.InsertNode("shelf", "furniture", cups.Is(1))), orPanic(g.InsertNode("tray", "tool", cups.Is(0)))

	moveCup := func(tx *graph.Tx) error {
		from, to := tx.Node(shelf), tx.Node(tray)
		left, err := cups.Get(from)
		if err != nil {
			return err
		}
		if left == 0 {
			return errors.New("the shelf is empty")
		}
		carried, err := cups.Get(to)
		if err != nil {
			return err
		}
		return errors.Join(cups.Set(from, left-1), cups.Set(to, carried+1))
	}
	fmt.Println(g.Update(moveCup))
	fmt.Println(g.Update(moveCup))
	fmt.Println(orPanic(cups.Get(shelf)), orPanic(cups.Get(tray)))
	// Output:
	// <nil>
	// the shelf is empty
	// 0 1
}

func ExampleGraph_View() {
	g, remove := exampleGraph()
	defer remove()
	speed := graph.NewKey[float32]("speed")
	base := orPanic(g.InsertNode("base", "robot", speed.Is(1)))

	panicOn(g.View(func(tx *graph.Tx) error {
		panicOn(speed.Set(base, 2)) // as another agent might, during the view
		fmt.Println("in the view:", orPanic(speed.Get(tx.Node(base))))
		return nil
	}))
	fmt.Println("now:", orPanic(speed.Get(base)))
	// Output:
	// in the view: 1
	// now: 2
}

func ExampleGraph_Watch() {
	g, remove := exampleGraph()
	defer remove()
	waving := graph.NewKey[bool]("waving")
	ada := orPanic(g.InsertNode("ada", "person"))

	people := orPanic(g.Watch(graph.Filter{Types: []string{"person"}, Existing: true}))
	printNext := func() {
		event := orPanic(people.Next(context.Background()))
		fmt.Println(event.Kind, event.Name)
	}
	printNext()
	panicOn(waving.Set(ada, true))
	printNext()
	panicOn(g.DeleteNode(ada))
	printNext()
	panicOn(people.Close())
	// Output:
	// inserted ada
	// changed ada
	// deleted ada
}

// An image goes from a writer to a reader without a copy.
func ExampleBorrow() {
	g, remove := exampleGraph()
	defer remove()
	image, frame := graph.NewKey[[]byte]("rgb"), graph.NewKey[uint64]("frame")
	camera := orPanic(g.InsertNode("camera", "rgbd"))

	loan := orPanic(graph.Borrow(g, image, 640*480*3))
	defer loan.Release()
	for i := range loan.Data {
		loan.Data[i] = 200
	}
	panicOn(loan.Publish(camera, frame.Is(1)))

	pinned := orPanic(graph.Pin(image, camera))
	defer pinned.Release()
	panicOn(image.Set(camera, nil)) // the pinned image stays as it is
	fmt.Println(len(pinned.Data), pinned.Data[0])
	// Output: 921600 200
}

func ExampleAppend() {
	g, remove := exampleGraph()
	defer remove()
	ranges := graph.NewKey[[]float32]("ranges")
	laser := orPanic(g.InsertNode("laser", "laser", ranges.Is([]float32{1.5, 1.25, 3})))

	buffer := make([]float32, 0, 360) // reused for every scan
	buffer = orPanic(graph.Append(buffer[:0], ranges, laser))
	fmt.Println(buffer)
	// Output: [1.5 1.25 3]
}

func ExampleNode_Own() {
	settings, remove := exampleSettings()
	defer remove()
	tracker, planner := orPanic(graph.Open(settings)), orPanic(graph.Open(settings))

	panicOn(orPanic(tracker.InsertNode("ada", "person")).Own())
	panicOn(tracker.Close()) // being killed does the same, once a survivor notices

	_, err := planner.NodeByName("ada")
	fmt.Println("gone:", errors.Is(err, graph.ErrNotFound))
	panicOn(planner.Close())
	// Output: gone: true
}

func ExampleGraphSettings_transient() {
	settings, remove := exampleSettings()
	defer remove()
	settings.Transient = true
	panicOn(orPanic(graph.Open(settings)).Close())

	settings.MustExist = true
	_, err := graph.Open(settings)
	fmt.Println("gone with its last agent:", errors.Is(err, graph.ErrNoGraph))
	// Output: gone with its last agent: true
}

// carry sends one graph's changes to another, as package replica does between hosts.
func carry(from, to *graph.Graph) {
	cursor := orPanic(from.Changes(orPanic(to.Position())))
	defer cursor.Close()
	for _, export := range []func(graph.Limits) (*graph.Changeset, error){cursor.Export, cursor.ExportLarge} {
		for cs := orPanic(export(graph.Limits{})); cs.Data != nil; cs = orPanic(export(graph.Limits{})) {
			orPanic(to.Apply(cs.Data, cs.Large...))
			cursor.Ack(cs)
		}
	}
}

// Two hosts claim one task while they cannot reach each other.
func ExampleGraph_Conflicts() {
	settings, remove := exampleSettings()
	defer remove()
	open := func(host string) *graph.Graph {
		return orPanic(graph.Open(graph.GraphSettings{Dir: settings.Dir, Name: host, Host: host, Strategy: graph.MVRegister}))
	}
	robot, server := open("robot"), open("server")
	defer robot.Close()
	defer server.Close()
	owner, attempt := graph.NewKey[string]("owner"), graph.NewKey[int32]("attempt")
	task := orPanic(robot.InsertNode("task", "job", attempt.Is(2)))
	carry(robot, server)

	panicOn(task.Set(attempt.Is(3), owner.Is("arm")))
	panicOn(server.Update(func(tx *graph.Tx) error {
		task := orPanic(tx.NodeByName("task"))
		return owner.Set(task, fmt.Sprint("planner, for attempt ", orPanic(attempt.Get(task))))
	}))
	carry(server, robot)

	fmt.Printf("%q\n", orPanic(owner.Of(task).Values()))
	for _, c := range orPanic(robot.Conflicts()) {
		fmt.Println(c.Kind, "write by", c.Lost.Site.Host)
		panicOn(robot.Resolve(c.ID, graph.KeepShown))
	}
	fmt.Printf("%q\n", orPanic(owner.Of(task).Values()))
	// Output:
	// ["arm" "planner, for attempt 2"]
	// stale write by server
	// ["arm"]
}
