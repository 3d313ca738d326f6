package linear

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/shmgraph/shmgraph/graph"
)

// txStore adds transactions that read some cells and write others, which is where write skew would show.
type txStore struct{ attrStore }

var errChangedMind = errors.New("the callback gives up")

func (s txStore) act(c *call, fresh uint64) error {
	if rand.IntN(2) == 0 {
		return s.attrStore.act(c, fresh)
	}
	reads, writes := randomCells(), randomCells()
	writes &= randomCells() // fewer, so that rivals often write different objects
	var outcome error
	if c.Kind = pick("update", "update", "update", "abandon"); c.Kind == "abandon" {
		outcome = errChangedMind
	}
	err := s.g.Update(func(tx *graph.Tx) error {
		return cmp.Or(s.through(tx).read(c, reads), s.through(tx).write(c, writes, fresh), outcome)
	})
	if errors.Is(err, errChangedMind) {
		c.Wrote, err = 0, nil // what it has read must still have been true
	}
	return err
}

var txClient = newSubject("transactions", func(g *graph.Graph) (txStore, error) {
	s, err := openAttrs(g)
	return txStore{s}, err
})

func TestTransactionsShowNoWriteSkewAndNoHalfOfACommit(t *testing.T) { txClient.check(t) }

// doomedStore reports what a transaction's first attempt saw, which may be an attempt that could never commit.
type doomedStore struct{ txStore }

func (s doomedStore) act(c *call, fresh uint64) error {
	if rand.IntN(2) == 0 {
		return s.txStore.act(c, fresh)
	}
	c.Kind = "first attempt"
	return s.g.Update(func(tx *graph.Tx) error {
		var attempt call
		err := s.through(tx).read(&attempt, 1<<cellCount-1)
		if err == nil && c.Read == 0 {
			c.Read, c.Saw = attempt.Read, attempt.Saw
		}
		return err
	})
}

var doomedClient = newSubject("callbacks", func(g *graph.Graph) (doomedStore, error) {
	s, err := openAttrs(g)
	return doomedStore{txStore{s}}, err
})

func TestACallbackNeverSeesAStateThatDidNotExist(t *testing.T) { doomedClient.check(t) }
