package graph

import (
	"bytes"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
)

// delivery is what a changeset needs to do about a value.
type delivery uint8

const (
	mustCarry delivery = iota
	mayOmit
	mayOmitInLargeLane // an earlier changeset of that lane has it
)

func (p *packer) deliveryOf(r *row, entry *changeset.Entry) delivery {
	size, isOwn := len(entry.Value.Data), entry.Dot.Site == p.site
	if r.Kind > changeset.EdgeRow || entry.Key == changeset.Self && p.g.mv || len(p.whole) != 0 && p.whole[r.hash] ||
		p.g.mv && size <= largeValue && (size <= worthOmitting || !isOwn) {
		return mustCarry
	}
	if p.known.Contains(entry.Dot) || entry.Dot.Site == p.peer {
		return mayOmit
	}
	switch last := p.carried[r.hash]; {
	case last == nil || last.by.fate == rewound || !last.vector.Contains(entry.Dot):
		return mustCarry
	case last.by.fate == acknowledged || last.by.lane == smallLane && p.lane == smallLane:
		return mayOmit
	case last.by.lane == largeLane:
		return mayOmitInLargeLane
	default:
		return mustCarry
	}
}

func (p *packer) needsLargeLane(r *row) (needs bool) {
	_, needs = p.tied[largeLane][r.hash]
	r.visitEntries(func(entry *changeset.Entry) {
		if size := len(entry.Value.Data); size > worthOmitting && entry.Key != changeset.Self {
			d := p.deliveryOf(r, entry)
			needs = needs || size > largeValue && d != mayOmit
		}
	})
	return needs
}

func (p *packer) encode(cs *Changeset, r *row) error {
	hasLong := false
	r.visitEntries(func(entry *changeset.Entry) { hasLong = hasLong || len(entry.Value.Data) > worthOmitting })
	if len(p.whole) != 0 && p.whole[r.hash] {
		cs.whole = append(cs.whole, r.hash)
	}
	if hasLong && r.Kind <= changeset.EdgeRow {
		p.loads = append(p.loads, load{r.hash, &carried{slices.Clone(r.view().Vector), cs.ticket}})
	} else if len(p.carried) != 0 && p.carried[r.hash] != nil {
		p.loads = append(p.loads, load{hash: r.hash})
	}
	byStamps := !p.g.mv && r.Kind <= changeset.EdgeRow
	if !hasLong && !byStamps {
		return cs.writer.Add(&r.Row)
	}
	p.outgoing = r.Row
	p.outgoing.Siblings = p.ledger.decoder.Clone(r.Siblings)
	for i := range p.outgoing.Siblings {
		s := &p.outgoing.Siblings[i]
		*s = p.ledger.decoder.CloneRecord(s)
		s.Shown, s.Kept = p.trim(cs, r, s.Shown, byStamps), p.trim(cs, r, s.Kept, byStamps)
	}
	return cs.writer.Add(&p.outgoing)
}

// trim leaves out what the receiver has: whole entries under LWW, and else values. It takes the large values apart.
func (p *packer) trim(cs *Changeset, r *row, entries []changeset.Entry, byStamps bool) []changeset.Entry {
	left := entries[:0]
	for i := range entries {
		cell, d := &entries[i].Value, p.deliveryOf(r, &entries[i])
		omitted := d == mayOmit || d == mayOmitInLargeLane && p.lane == largeLane
		switch {
		case omitted && byStamps && (entries[i].Key == changeset.Self || p.known.Contains(entries[i].Dot)):
			continue
		case omitted:
			cell.Form, cell.Size, cell.Ref = changeset.Known, uint32(len(cell.Data)), 0
		case len(cell.Data) > largeValue && entries[i].Key != changeset.Self:
			cs.values, cs.size = append(cs.values, p.hold(r, &entries[i])), cs.size+len(cell.Data)
			cell.Form, cell.Size, cell.Ref = changeset.Hashed, uint32(len(cell.Data)), uint64(len(cs.values)-1)
		}
		left = append(left, entries[i])
	}
	return left
}

// hold keeps a value beyond the view.
func (p *packer) hold(r *row, entry *changeset.Entry) pinnedValue {
	if i, found := r.record.search(symbol(entry.Key)); found && entry.Value.Form == changeset.Placed {
		if f, ok := r.record.field(i); ok && f.isBlob() {
			if pin, err := p.g.seg.Pin(f.blob()); err == nil {
				return pinnedValue{pin, entry.Value.Data}
			}
		}
	}
	return pinnedValue{data: bytes.Clone(entry.Value.Data)}
}
