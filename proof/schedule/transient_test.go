//go:build failpoints

package schedule

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
)

// The joiner has seen the last agent alive, and that agent may then see nobody.
func TestATransientGraphNeverEndsUnderAnAgentThatIsJoining(t *testing.T) {
	for _, joinerAt := range []string{"join/locked", "join/slot-live", "join/counted"} {
		atEveryStep(t, "close beside "+joinerAt, func(t *testing.T, advance func(*actor)) {
			s := newStage(t)
			s.settings.Name, s.settings.Transient = "transient", true
			creator, last := graphtest.Attach(t, s.settings), graphtest.Attach(t, s.settings)
			require.NoError(t, creator.Close())

			var joiner *graph.Graph
			join := s.spawn(1, func() (err error) {
				joiner, err = s.open(1)
				return err
			})
			join.reach(joinerAt)
			leave := s.spawn(last.AgentID(), last.Close)
			advance(leave)
			join.finish()
			leave.finish()
			require.NotNil(t, joiner)
			defer joiner.Close()

			_, err := joiner.InsertNode("proof", "thing")
			require.NoError(t, err)
			_, err = graphtest.Attach(t, s.settings).NodeByName("proof")
			require.NoError(t, err, "the name leads to another graph than the joiner's")
		})
	}
}
