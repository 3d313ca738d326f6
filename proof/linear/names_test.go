package linear

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/shmgraph/shmgraph/graph"
)

// nameStore has a name for each cell. The cell's value is the id of the node with that name, or 0 for none.
type nameStore struct{ g *graph.Graph }

// finder is a Graph or a Tx.
type finder interface {
	NodeByName(string) (graph.Node, error)
}

const cellType = "cell"

func nameOf(cell int) string { return strconv.Itoa(cell) }

func lookUp(in finder, c *call, cell int) (graph.Node, error) {
	node, err := in.NodeByName(nameOf(cell))
	if c.saw(cell, node.ID()); errors.Is(err, graph.ErrNotFound) {
		err = nil
	}
	return node, err
}

// listAll reads every cell through the index of types, where a missing node is read without being touched.
func listAll(tx *graph.Tx, c *call) error {
	c.Read, c.Saw = 1<<cellCount-1, state{}
	for node, err := range tx.NodesByType(cellType) {
		if err != nil {
			return err
		}
		cell, err := strconv.Atoi(node.Name())
		if err != nil {
			return err
		}
		c.Saw[cell] = node.ID()
	}
	return nil
}

func (s nameStore) readAll() (state, error) {
	var c call
	err := s.g.View(func(tx *graph.Tx) error { return listAll(tx, &c) })
	return c.Saw, err
}

func (s nameStore) act(c *call, fresh uint64) error {
	cell := rand.IntN(cellCount)
	switch c.Kind = pick("look up", "look up", "insert", "delete", "toggle", "replace", "list", "view"); c.Kind {
	case "look up":
		_, err := lookUp(s.g, c, cell)
		return err
	case "insert":
		return s.insert(c, cell, fresh)
	case "delete":
		return s.delete(c, cell)
	case "toggle":
		return s.g.Update(func(tx *graph.Tx) error { return toggle(tx, c, cell, fresh) })
	case "replace":
		return s.g.Update(func(tx *graph.Tx) error { return replace(tx, c, cell, fresh) })
	case "list":
		return s.g.View(func(tx *graph.Tx) error { return listAll(tx, c) })
	default:
		return s.g.View(func(tx *graph.Tx) (err error) {
			for cell := 0; cell < cellCount && err == nil; cell++ {
				_, err = lookUp(tx, c, cell)
			}
			return err
		})
	}
}

func (s nameStore) insert(c *call, cell int, id uint64) error {
	_, err := s.g.InsertNodeWithID(id, nameOf(cell), cellType)
	if errors.Is(err, graph.ErrExists) {
		c.Taken = 1 << cell
		return nil
	}
	c.saw(cell, 0)
	c.put(cell, id)
	return err
}

// delete counts as a mere look-up if another client deletes the node first.
func (s nameStore) delete(c *call, cell int) error {
	node, err := lookUp(s.g, c, cell)
	if err != nil || node.ID() == 0 {
		return err
	}
	if err = s.g.DeleteNode(node); errors.Is(err, graph.ErrNotFound) {
		return nil
	}
	c.put(cell, 0)
	return err
}

// toggle inserts or deletes one node, having read which of the others are there.
func toggle(tx *graph.Tx, c *call, cell int, id uint64) error {
	if err := listAll(tx, c); err != nil {
		return err
	}
	if c.Saw[cell] == 0 {
		c.put(cell, id)
		_, err := tx.InsertNodeWithID(id, nameOf(cell), cellType)
		return err
	}
	node, err := tx.NodeByID(c.Saw[cell])
	if err != nil {
		return err
	}
	c.put(cell, 0)
	return tx.DeleteNode(node)
}

// replace gives a name to a new node at one instant, so that no look-up may find the name missing.
func replace(tx *graph.Tx, c *call, cell int, id uint64) error {
	old, err := lookUp(tx, c, cell)
	if err == nil && old.ID() != 0 {
		err = tx.DeleteNode(old)
	}
	if c.put(cell, id); err == nil {
		_, err = tx.InsertNodeWithID(id, nameOf(cell), cellType)
	}
	return err
}

var nameClient = newSubject("names", func(g *graph.Graph) (s nameStore, err error) {
	// Bystanders spread the names over several pages of each index, so that rivals need not meet in one.
	for i := 0; i < 300 && err == nil; i++ {
		_, err = findOrInsert(g, "bystander "+strconv.Itoa(i))
	}
	return nameStore{g}, err
})

func TestInsertsDeletesAndLookUpsByNameAreLinearizable(t *testing.T) { nameClient.check(t) }
