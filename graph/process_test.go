package graph_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/proctest"
)

const teamSize, teamRounds = 6, 200

// teammate races the others to create the graph and a shared node, counts on that node, and waits until its
// watcher has told it of everybody's last write.
var teammate = proctest.Register("teammate", func(args []string) error {
	proctest.Say("ready")
	proctest.Hear()
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: args[1]})
	if err != nil {
		return err
	}
	defer g.Close()
	w, err := g.Watch(graph.Filter{Existing: true, Types: []string{"teammate"}})
	if err != nil {
		return err
	}
	shared, err := g.InsertNode("shared", "thing", keyCount.Is(0))
	proctest.Say(err == nil)
	if errors.Is(err, graph.ErrExists) {
		shared, err = g.NodeByName("shared")
	}
	own, insertErr := g.InsertNode(args[2], "teammate")
	err = errors.Join(err, insertErr)
	for i := int32(1); i <= teamRounds && err == nil; i++ {
		err = errors.Join(graph.NewKey[int32](args[2]).Set(shared, i), g.Update(func(tx *graph.Tx) error {
			v, err := keyCount.Get(tx.Node(shared))
			return errors.Join(err, keyCount.Set(tx.Node(shared), v+1))
		}), keyCount.Set(own, i))
	}
	for finished := map[string]bool{}; err == nil && len(finished) < teamSize; {
		var e graph.Event
		if e, err = w.Next(context.Background()); err == nil && e.Kind != graph.Lapped {
			if v, _ := keyCount.Get(e.Node); v == teamRounds {
				finished[e.Name] = true
			}
		}
	}
	return err
})

func TestProcessesCreateWriteAndWatchOneGraphAtOnce(t *testing.T) {
	settings := graphtest.Settings(t)
	var team []*proctest.Process
	want := []graph.Attr{keyCount.Is(teamSize * teamRounds)}
	for i := range teamSize {
		name := fmt.Sprint("agent", i)
		team = append(team, proctest.Start(t, teammate, settings.Dir, settings.Name, name))
		team[i].Read()
		want = append(want, graph.NewKey[int32](name).Is(teamRounds))
	}
	for _, p := range team {
		p.Send("go")
	}
	inserted := map[string]int{}
	for _, p := range team {
		inserted[p.Read()]++
		p.Finish()
	}
	require.Equal(t, map[string]int{"true": 1, "false": teamSize - 1}, inserted)
	require.Equal(t, flatten(want), readModel(t, graphtest.Attach(t, settings))["shared"].attrs)
}
