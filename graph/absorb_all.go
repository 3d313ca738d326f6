package graph

import (
	"slices"

	"github.com/shmgraph/shmgraph/shm"
)

// absorbAll brings every row up to date. It looks only at what has been written since this agent last did so.
func (g *Graph) absorbAll() error { return g.absorbChanged(true) }

// absorbStored is absorbAll for just the rows that there are, which takes no room.
func (g *Graph) absorbStored() error { return g.absorbChanged(false) }

func (g *Graph) absorbChanged(addRows bool) error {
	if err := g.beginLedger(); err != nil {
		return err
	}
	l := g.takeLedger()
	defer g.putLedger(l)
	var refs []shm.Ref
	var next absorbedUpTo
	err := g.viewLedger(l, func(l *ledger) error {
		refs, next = refs[:0], absorbedUpTo{l.snapshot.Epoch(), l.rules}
		last, since := g.exchange.absorbed.Load(), uint64(0)
		if last != nil && last.rules.sameLocalRules(l.rules) {
			since = last.epoch + 1
		}
		l.snapshot.EachSince(since, func(ref shm.Ref, words []uint64, _ uint32) {
			stored, isRow := labelOf(words)
			if livingKind(words) != 0 || isRow && stored.state&isBuried == 0 && stored.standsAlone() {
				refs = append(refs, ref)
			}
		})
		return nil
	})
	rowsAtOnce := 1024
	if !addRows {
		rowsAtOnce = 128 // which fit in the reserve
	}
	for batch := range slices.Chunk(refs, rowsAtOnce) {
		if err != nil {
			break
		}
		err = g.absorbInView(l, func(l *ledger) error {
			for _, ref := range batch {
				r, _, err := l.rowAt(ref)
				if r != nil && (addRows || r.self != 0) {
					err = l.absorb(r)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err == nil && addRows {
		g.exchange.absorbed.Store(&next)
	}
	return err
}

type absorbedUpTo struct {
	epoch uint64
	rules *ruleSet
}
