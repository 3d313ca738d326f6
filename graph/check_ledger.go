package graph

import (
	"errors"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/shm"
)

func (c *checker) checkHead() {
	if !c.g.hasHead() || c.Enough() {
		return
	}
	if h, err := c.readHead(); err != nil {
		c.Report("%v", err)
	} else if h.root != c.sums.root || h.buried != c.sums.buried {
		c.Report("the ledger's head does not match its rows")
	}
}

func (c *checker) checkRow(ref shm.Ref) error {
	words, birth, _ := c.peek(ref, 0)
	l, body, ok := c.bodyOf(words)
	isBlob := l.size > maxInlineBody
	if !ok || isBlob != (shape(words[0])&flagBlobs != 0) || isBlob && !c.seg.BlobFits(shm.Addr(words[labelWords]), l.size) {
		return errors.New("the row's body is not where its label says")
	}
	if ref == c.g.roots[headRoot] {
		return nil
	}
	if found, _, _ := c.findRow(appendRowKey(nil, l.state.kind(), keyIn(body))); found != newObject(ref, birth) {
		return errors.New("a look-up of the row's key does not lead to it")
	}
	if c.sums.root = xor(c.sums.root, l.digest); l.state&isBuried != 0 {
		c.sums.buried++
	}
	if l.state.kind() == memoRow {
		return nil
	}
	var r row
	if c.decoder.Reset(); c.decoder.Decode(body, &r.Row) != nil {
		return errors.New("the row is malformed")
	}
	if r.Kind > changeset.EdgeRow {
		return nil
	}
	return c.checkPlaced(&r, l)
}

// checkPlaced verifies that the values which a row leaves to its object are shown ones, and that it has an object.
func (c *checker) checkPlaced(r *row, l label) (err error) {
	view := *r.view()
	r.eachEntry(func(entry *changeset.Entry) {
		shown := view.Entry(entry.Key)
		if entry.Value.Form == changeset.Placed && (l.object == 0 || shown == nil || shown.Dot != entry.Dot) {
			err = errors.New("the row has lost a value")
		}
	})
	if words, birth, _ := c.peek(l.object.ref(), 0); l.object != 0 && l.state&isDue == 0 && (birth != l.object.birth() || livingKind(words) == 0) {
		return errors.New("the row has missed a delete")
	}
	return err
}
