package soak

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/graph"
)

// Every value is a function of its step, so that a reader can tell a whole one from a torn one.
// All agents' values share two nodes, where each write copies everybody else's.

var (
	scalars = keys[uint64]("scalar")
	lefts   = keys[uint64]("left")
	rights  = keys[float64]("right")
	texts   = keys[string]("text")
	frames  = keys[[]uint64]("frame")
)

func keys[T graph.Storable](name string) (all [agentCount]graph.Key[T]) {
	for i := range all {
		all[i] = graph.NewKey[T](nameOf(name, i))
	}
	return all
}

func nameOf(kind string, i int) string { return kind + " " + strconv.Itoa(i) }

func scramble(step uint64) uint64 { return step * 0x9e3779b97f4a7c15 >> 32 }

func insertValues(g *graph.Graph) error {
	var small, large []graph.Attr
	for i := range agentCount {
		small = append(small, scalars[i].Is(0), lefts[i].Is(0), rights[i].Is(0), texts[i].Is(textOf(0)))
		large = append(large, frames[i].Is(fillFrame(make([]uint64, frameLength(0)), i, 0)))
	}
	_, boardErr := g.InsertNode("board", "fixture", small...)
	_, cameraErr := g.InsertNode("camera", "fixture", large...)
	return errors.Join(boardErr, cameraErr)
}

func (a *agent) writeScalar(step uint64) error        { return scalars[a.index].Set(a.board, step) }
func (a *agent) readScalar(owner int) (uint64, error) { return scalars[owner].Get(a.board) }

func (a *agent) writePair(step uint64) error {
	return a.board.Set(lefts[a.index].Is(step), rights[a.index].Is(float64(step)))
}

func (a *agent) readPair(owner int) (left uint64, err error) {
	err = a.atOneInstant(func(tx *graph.Tx) (err error) {
		if left, err = lefts[owner].Get(tx.Node(a.board)); err != nil {
			return err
		}
		right, err := rights[owner].Get(tx.Node(a.board))
		if err == nil && right != float64(left) {
			a.ledger.complain(tornReads, fmt.Errorf("a callback saw the pair %d and %v", left, right))
		}
		return err
	})
	return left, err
}

// textOf gives strings on both sides of the size at which a value leaves its record.
func textOf(step uint64) string {
	return strings.Repeat(strconv.FormatUint(step, 10)+",", 1+int(scramble(step)%60))
}

func (a *agent) writeText(step uint64) error { return texts[a.index].Set(a.board, textOf(step)) }

func (a *agent) readText(owner int) (uint64, error) {
	text, err := texts[owner].Get(a.board)
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(text, ",")
	step, err := strconv.ParseUint(first, 10, 64)
	if err != nil || text != textOf(step) {
		return 0, fmt.Errorf("%w: the text is %q", errTorn, text)
	}
	return step, nil
}

// frameLength ranges from small blocks to runs of several pages.
func frameLength(step uint64) int { return 30<<(step%10) + int(scramble(step)%4000>>(10-step%10)) }

func frameWord(owner int, step uint64, i int) uint64 { return step<<24 | uint64(owner<<20|i) }

func fillFrame(frame []uint64, owner int, step uint64) []uint64 {
	for i := range frame {
		frame[i] = frameWord(owner, step, i)
	}
	return frame
}

func stepOfFrame(frame []uint64, owner int) (uint64, error) {
	if len(frame) == 0 || len(frame) != frameLength(frame[0]>>24) {
		return 0, fmt.Errorf("%w: a frame has %d words", errTorn, len(frame))
	}
	step := frame[0] >> 24
	for i, word := range frame {
		if word != frameWord(owner, step, i) {
			return 0, fmt.Errorf("%w: word %d of frame %d is %#x", errTorn, i, step, word)
		}
	}
	return step, nil
}

func (a *agent) writeFrame(step uint64) error {
	key, length := frames[a.index], frameLength(step)
	if step%3 == 0 {
		a.buffer = fillFrame(slices.Grow(a.buffer[:0], length)[:length], a.index, step)
		return key.Set(a.camera, a.buffer)
	}
	loan, err := graph.Borrow(a.g, key, length)
	if err != nil {
		return err
	}
	defer loan.Release()
	fillFrame(loan.Data, a.index, step)
	return loan.Publish(a.camera)
}

func (a *agent) readFrame(owner int) (step uint64, err error) {
	switch a.random.IntN(3) {
	case 0:
		if a.buffer, err = graph.Append(a.buffer[:0], frames[owner], a.camera); err != nil {
			return 0, err
		}
		return stepOfFrame(a.buffer, owner)
	case 1:
		err = a.atOneInstant(func(tx *graph.Tx) error { return a.pinFrame(tx.Node(a.camera), owner) })
	default:
		err = a.pinFrame(a.camera, owner)
	}
	if err != nil {
		return 0, err
	}
	return stepOfFrame(a.pinned.Data, owner)
}

// pinFrame replaces the agent's pin, which has been kept so that the frame could be overwritten under it.
func (a *agent) pinFrame(camera graph.Node, owner int) error {
	pinned, err := graph.Pin(frames[owner], camera)
	if err != nil {
		return err
	}
	if a.pinned != nil {
		if step, err := stepOfFrame(a.pinned.Data, a.pinnedOwner); err != nil || step != a.pinnedStep {
			a.ledger.complain(tornReads, errors.Join(fmt.Errorf("frame %d changed under its pin", a.pinnedStep), err))
		}
		a.pinned.Release()
	}
	a.pinned, a.pinnedOwner, a.pinnedStep = pinned, owner, pinned.Data[0]>>24
	return nil
}
