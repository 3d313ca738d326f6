package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/graph/rt"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

// crew is the robot's 16 processes: the job of each, and the node that it works on.
var crew = [][2]string{
	{"joint", "base"}, {"joint", "head"}, {"joint", "arm"}, {"joint", "hand"},
	{"camera", "head_camera"}, {"camera", "hand_camera"}, {"lidar", "lidar"},
	{"tracker", "head_camera"}, {"tracker", "hand_camera"}, {"mapper", "lidar"},
	{"planner", "base"}, {"planner", "hand"},
	{"controller", "base"}, {"controller", "head"}, {"controller", "hand"},
	{"monitor", "room"},
}

// addRobot puts a robot's frames beside the nodes of a world.
func addRobot(b *testing.B, w *reference.World) {
	tree := rt.New(w.Graph)
	must(b, errorOf(w.AddNode("room", "room")))
	for _, frame := range [][2]string{
		{"room", "base"}, {"base", "head"}, {"base", "arm"}, {"arm", "hand"},
		{"head", "head_camera"}, {"hand", "hand_camera"}, {"base", "lidar"},
	} {
		parent, err := w.NodeByName(frame[0])
		must(b, err)
		must(b, errorOf(tree.Insert(parent, frame[1], "part", poseAt(0), reference.Count.Is(0))))
	}
}

// BenchmarkRobot runs a whole robot. With Exporting, a 17th process exports all but the cloud, as for another host.
func BenchmarkRobot(b *testing.B) {
	for _, name := range []string{"Alone", "Exporting"} {
		b.Run(name, func(b *testing.B) {
			reference.EachStrategy(b, func(b *testing.B, strategy graph.Strategy) {
				w := reference.New(b, strategy, reference.Nodes)
				addRobot(b, w)
				var members, others []*proctest.Process
				if name == "Exporting" {
					must(b, w.Declare(graph.Rule{Kind: graph.LocalAttr, Attr: cloud.Name()}))
					others = append(others, startAgent(b, w, exporter))
				}
				for _, member := range crew {
					members = append(members, startAgent(b, w, crewMember, member[0], member[1]))
				}
				time.Sleep(warmUp)
				reportCosts(b, w, slices.Concat(members, others))
				reportDelays(b, members)
				for _, child := range others {
					child.Finish()
				}
			})
		})
	}
}

// reportCosts is the benchmark's loop.
func reportCosts(b *testing.B, w *reference.World, children []*proctest.Process) {
	cpu := func() (sum float64) {
		for _, child := range children {
			sum += cpuOf(b, child)
		}
		return sum
	}
	before := cpu()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(cpu()-before)/float64(b.Elapsed()), "%core")

	var private uint64
	for _, child := range children {
		process, err := procfs.NewProc(child.Cmd.Process.Pid)
		must(b, err)
		status, err := process.NewStatus()
		must(b, err)
		private += status.RssAnon
	}
	stats, err := w.Stat()
	must(b, err)
	b.ReportMetric(float64(stats.FileBytes)/1e6, "segment-MB")
	b.ReportMetric(float64(private)/1e6, "private-MB")
}

// reportDelays ends the members.
func reportDelays(b *testing.B, members []*proctest.Process) {
	all := delays{}
	for _, child := range members {
		child.Send(dismissal)
	}
	for _, child := range members {
		var own delays
		must(b, json.Unmarshal([]byte(child.Read()), &own))
		child.Finish()
		for kind, samples := range own {
			all[kind] = append(all[kind], samples...)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		b.ReportMetric(float64(len(all[kind])), kind+"-samples")
		for _, percent := range []float64{50, 99, 99.9} {
			b.ReportMetric(reference.Quantile(all[kind], percent/100), fmt.Sprintf("%s-p%g-ns", kind, percent))
		}
	}
}
