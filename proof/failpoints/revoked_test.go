//go:build failpoints

package failpoints

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/failpoint"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/internal/sitetest"
	"github.com/shmgraph/shmgraph/shm"
)

// There is room for the pictures, but not for two versions of each, so to write them all revokes every view.
const cameras, pictureBytes = 11, 250_000

func takePictures(g *graph.Graph, round int) (failure error) {
	for i := range cameras {
		name, size := fmt.Sprint("camera", i), pictureBytes+round
		// The small ones come and go, so that a revoked view finds other things in their place.
		if old, err := g.NodeByName(fmt.Sprint(name, "-", round-1)); err == nil {
			failure = errors.Join(failure, g.DeleteNode(old))
		}
		_, errSmall := g.InsertNode(fmt.Sprint(name, "-", round), "thing", data.Is(pattern(smallBlob+round)))
		camera, err := g.NodeByName(name)
		if err != nil {
			camera, err = g.InsertNode(name, "camera")
		}
		failure = errors.Join(failure, errSmall, err, camera.Set(data.Is(pattern(size)), count.Is(uint64(size))))
	}
	return failure
}

// A view is revoked at each read in turn, of a scan, of both lanes' exports and of building a Merkle tree.
func TestAnExchangeWhoseViewIsRevokedSendsNothingTornAndMissesNothing(t *testing.T) {
	const point = "snapshot/head-loaded"
	stride := 13
	if testing.Short() {
		stride = 199
	}
	for nth, revocations := 1, 1; revocations != 0; nth += stride {
		revocations = 0
		t.Run(stop{point, nth}.String(), func(t *testing.T) {
			tr := &trial{others: others{t: t, settings: graph.GraphSettings{Dir: graphtest.Dir(t), MaxSize: 64 << 20}}}
			peer := tr.addHost("peer")
			tr.settings.MaxSize = shm.MinSize
			g := tr.addHost("robot")
			require.NoError(t, takePictures(g, 0))
			link, err := sitetest.Connect(g, peer)
			require.NoError(t, err)

			passes, meddling := 0, error(nil)
			failpoint.SetHook(func(at string) {
				switch at {
				case "snapshot/revoked":
					revocations++
				case point:
					if passes++; passes == nth {
						meddling = takePictures(g, 1)
					}
				}
			})
			defer failpoint.SetHook(nil)
			for waiting := 1; waiting != 0; waiting, _ = link.Pending() {
				_, err := link.Step(graph.Limits{Bytes: 1 << 20})
				require.NoError(t, err)
				tr.requireWholePictures(peer)
			}
			_, err = g.Merkle()
			failpoint.SetHook(nil)
			require.NoError(t, errors.Join(err, meddling, sitetest.Drain(link)))
			require.Equal(t, passes >= nth, revocations != 0, "whether a view has been revoked")
			require.Equal(t, stateOf(t, g), stateOf(t, peer))
			graphtest.Check(t, g)
		})
	}
}

// requireWholePictures takes no view, which would pass the failure point.
func (tr *trial) requireWholePictures(g *graph.Graph) {
	for camera, err := range g.NodesByType("camera") {
		seen := state{}
		require.NoError(tr.t, errors.Join(err, seen.readObject("camera", camera)))
		require.Equal(tr.t, seen["camera.count"], seen["camera.data"])
	}
}
