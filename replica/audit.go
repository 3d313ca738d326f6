package replica

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/replica/internal/flow"
	"github.com/shmgraph/shmgraph/replica/internal/protocol"
)

// Cursors should miss nothing. As a safety net, heartbeats compare the roots of the Merkle trees, and a host whose
// root differs walks down the peer's tree and sends the rows that differ. The peer does the same the other way.
const (
	// quietBeats is how many heartbeats in a row must differ with no change under way, before a walk.
	quietBeats = 2
	// Busy hosts differ all the time, by what is under way. They walk at busyInterval, to at most busyRows.
	busyInterval = time.Minute
	busyRows     = 1024
	// branchesPerAsk keeps an answer near 16 kB.
	branchesPerAsk = 64
)

var errBadAnswer = errors.New("the peer answered for other branches than it was asked")

// auditor decides when to walk.
type auditor struct {
	stirred  atomic.Bool // changes were sent or received since the last heartbeat
	inStep   atomic.Bool
	repaired atomic.Int64
	due      chan int // the most rows that the next walk may send

	// Only the small lane's receiver uses these.
	quiet  int
	pause  time.Duration // it doubles while walks do not help, as with rows that the peer quarantines
	walked time.Time
}

// heartbeat takes the verdict on one of the peer's heartbeats.
func (p *peer) heartbeat(inStep bool) {
	a := &p.auditor
	a.inStep.Store(inStep)
	pending, lag, known := p.pending()
	if a.quiet++; a.stirred.Swap(false) || pending > 0 || inStep {
		a.quiet = 0
	}
	var rows int
	switch waited := time.Since(a.walked); {
	case inStep:
		a.pause, a.walked = 0, time.Now()
		return
	case !known || lag > beat:
		return
	case a.quiet >= quietBeats && waited > a.pause:
		rows, a.pause = math.MaxInt, min(2*a.pause+beat, busyInterval)
	case waited > busyInterval:
		rows = busyRows
	default:
		return
	}
	a.walked = time.Now()
	select {
	case a.due <- rows:
	default:
	}
}

func (p *peer) keepAuditing() {
	for {
		select {
		case rows := <-p.auditor.due:
			p.mesh.endIfFatal(p.audit(rows)) // after another failure, a later heartbeat asks again
		case <-p.ctx.Done():
			return
		}
	}
}

// audit has the cursor send about so many at most of the rows that the peer has differently or not at all.
func (p *peer) audit(rows int) error {
	way := p.awaitWay()
	if way == nil {
		return nil
	}
	ctx, cancel := p.on(way)
	defer cancel()
	tree, err := p.mesh.graph.Merkle()
	if err != nil {
		return err
	}
	pipe, err := p.knock(way, protocol.Audit)
	if err != nil {
		return err
	}
	defer pipe.Close()
	keys, err := walk(ctx, pipe, tree, rows)
	p.auditor.repaired.Add(int64(len(keys)))
	p.include(keys)
	return err
}

// walk returns the keys that it has found, even with an error. It goes depth first in random order,
// so that walks that are cut short cover everything in time.
func walk(ctx context.Context, pipe flow.Pipe, tree *graph.Merkle, most int) (keys []string, err error) {
	asked, waiting := []string{""}, []string(nil)
	for len(asked) > 0 {
		answer, err := protocol.Expect[protocol.Answer](ctx, pipe, time.After(patience))
		if err != nil {
			return keys, err
		}
		if len(answer.Subtrees) != len(asked) {
			return keys, errBadAnswer
		}
		told := len(keys)
		for i, theirs := range answer.Subtrees {
			if theirs.Leaves {
				keys = append(keys, differingLeaves(tree, asked[i], theirs)...)
			} else {
				waiting = append(waiting, differingChildren(tree, asked[i], theirs)...)
			}
		}
		if len(keys) >= most {
			waiting = nil
		}
		rest := max(len(waiting)-branchesPerAsk, 0)
		asked, waiting = slices.Clone(waiting[rest:]), waiting[:rest]
		// The peer may have deleted what it lacks, and its tree has no tombstones, so it sends those rows too.
		ask := protocol.Ask{Branches: asked, Rows: keys[told:min(len(keys), told+maxWanted)]}
		if err := pipe.Send(ask.Append(nil)); err != nil {
			return keys, err
		}
	}
	return keys, nil
}

func differingLeaves(tree *graph.Merkle, branch string, theirs protocol.Subtree) (keys []string) {
	for _, leaf := range tree.Leaves(graph.Branch(branch)) {
		if !slices.Contains(theirs.Digests, [16]byte(leaf.Digest)) {
			keys = append(keys, leaf.Key)
		}
	}
	return keys
}

func differingChildren(tree *graph.Merkle, branch string, theirs protocol.Subtree) (children []string) {
	ours := tree.Children(graph.Branch(branch))
	for _, digit := range rand.Perm(protocol.Radix) {
		child := branch + strconv.FormatInt(int64(digit), protocol.Radix)
		if ours[digit] != theirs.Digests[digit] && len(child) <= protocol.MaxBranch && tree.Count(graph.Branch(child)) > 0 {
			children = append(children, child)
		}
	}
	return children
}

// answerAudit describes the root, and then what it is asked for, until it is asked for nothing.
func (p *peer) answerAudit(ctx context.Context, pipe flow.Pipe) error {
	tree, err := p.mesh.graph.Merkle()
	if err != nil {
		return err
	}
	for ask := (protocol.Ask{Branches: []string{""}}); len(ask.Branches) > 0; {
		var answer protocol.Answer
		for _, branch := range ask.Branches {
			answer.Subtrees = append(answer.Subtrees, describe(tree, graph.Branch(branch)))
		}
		if err := pipe.Send(answer.Append(nil)); err != nil {
			return err
		}
		if ask, err = protocol.Expect[protocol.Ask](ctx, pipe, time.After(patience)); err != nil {
			return err
		}
		p.include(ask.Rows)
	}
	return nil
}

func describe(tree *graph.Merkle, branch graph.Branch) protocol.Subtree {
	subtree := protocol.Subtree{Leaves: tree.Count(branch) <= protocol.Radix}
	if subtree.Leaves {
		for _, leaf := range tree.Leaves(branch) {
			subtree.Digests = append(subtree.Digests, leaf.Digest)
		}
		return subtree
	}
	for _, digest := range tree.Children(branch) {
		subtree.Digests = append(subtree.Digests, digest)
	}
	return subtree
}
