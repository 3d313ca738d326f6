package mvreg_test

import (
	"fmt"
	"log"

	"github.com/shmgraph/shmgraph/mvreg"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleRegister() {
	robot, server := mvreg.NewRegister[string](1), mvreg.NewRegister[string](2)
	check(robot.Set("kitchen"))
	delta, err := server.Write("dock")
	check(err)

	check(robot.Join(delta))
	fmt.Println(robot.Values())

	check(robot.Set("hall")) // has seen both, so replaces both
	check(server.Join(robot.State()))
	fmt.Println(server.Values())
	// Output:
	// [dock kitchen] <nil>
	// [hall] <nil>
}

func ExampleVersionVector_Compare() {
	v := mvreg.VersionVector{{Site: 1, Counter: 5}}
	w := mvreg.VersionVector{{Site: 2, Counter: 1}}
	fmt.Println(v.Compare(v.Join(nil)), v.Compare(w), v.Join(w).Compare(w), w.Compare(v.Join(w)))
	// Output: equal concurrent dominates dominated
}

func ExampleSiblings() {
	type change = mvreg.Change[string, int]
	type writes = []mvreg.Write[string, int]
	var robot, server mvreg.Siblings[string, int]
	_, err := robot.Apply(1, change{Op: mvreg.Insert, Writes: writes{{Key: "battery", Value: 80}}})
	check(err)
	_, err = server.Join(robot[0])
	check(err)

	// The server chooses a speed from a battery level that has meanwhile changed.
	_, err = robot.Apply(1, change{Writes: writes{{Key: "battery", Value: 5}}})
	check(err)
	_, err = server.Apply(2, change{Writes: writes{{Key: "speed", Value: 3}}, Reads: []string{"battery"}})
	check(err)
	_, err = robot.Join(server[0])
	check(err)

	view := robot.View()
	for key, value := range view.All() {
		fmt.Println("shown:", key, value)
	}
	for entry := range view.Conflicts() {
		fmt.Println("kept:", entry.Key, entry.Value, "from site", entry.Dot.Site)
	}
	// Output:
	// shown: battery 5
	// kept: speed 3 from site 2
}
