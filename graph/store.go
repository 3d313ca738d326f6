package graph

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/shm"
)

// seal works out the label and body of each changed row, after which those need nothing of the segment.
func (l *ledger) seal() {
	for _, r := range l.rows {
		if !r.changed || r.body != nil {
			continue
		}
		l.classify(r)
		l.head.root = xor(l.head.root, r.digest)
		if r.digest = ([2]uint64{}); r.state&isBuried == 0 && r.Kind != localRulesRow {
			r.digest = l.digestRow(r)
		}
		if l.head.root, l.headChanged = xor(l.head.root, r.digest), true; r.announce {
			r.serial = l.head.serial + 1
		}
		start := len(l.text)
		l.text = l.encoder.Append(l.text, &r.Row)
		r.body = slices.Clip(l.text[start:])
	}
}

func xor(a, b [2]uint64) [2]uint64 { return [2]uint64{a[0] ^ b[0], a[1] ^ b[1]} }

func (l *ledger) classify(r *row) {
	wasBuried, alive := r.state&isBuried != 0, r.view().Alive()
	r.state &= 15 | isOrphaned
	if r.Kind == changeset.EdgeRow && alive && r.object == 0 {
		from, to, _, _ := changeset.SplitEdgeKey(r.Key)
		r.state, r.links = r.state|isWaiting, uint64(hashBytes(from))<<32|uint64(hashBytes(to))
	} else {
		r.state &^= isOrphaned
	}
	switch {
	case r.Kind > changeset.EdgeRow:
	case l.g.mv && r.hasConflict():
		r.state |= isConflicted
	case !alive:
		r.state |= isBuried
	}
	if r.state&isBuried != 0 && !wasBuried {
		r.links = uint64(uint32(l.head.nextBurial))
		l.head.nextBurial++
		l.head.buried++
	} else if r.state&isBuried == 0 && wasBuried {
		l.head.buried--
	}
}

// digestRow is equal at two sites if the row is. A dot stands for its whole record. Under LWW the stamps do,
// in any order, since each site numbers the attributes in its own way.
func (l *ledger) digestRow(r *row) (digest [2]uint64) {
	buf := binary.LittleEndian.AppendUint64(append(l.keyBuffer[:0], 0), r.hash)
	switch {
	case r.Kind == changeset.VersionRow:
	case l.g.mv || r.Kind == changeset.RulesRow:
		for i := range r.Siblings {
			dot := r.Siblings[i].Dot
			buf = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(buf, uint64(dot.Site)), dot.Counter)
		}
	default:
		view := r.view()
		sum := view.Life
		for i := range view.Shown {
			stamp := view.Shown[i].Value.Stamp
			sum += xxhash.Sum64(shm.WordBytes([]uint64{uint64(stamp.Time), uint64(stamp.Agent)}))
		}
		buf = binary.LittleEndian.AppendUint64(buf, sum)
	}
	digest[0] = xxhash.Sum64(buf)
	buf[0] = 1
	digest[1], l.keyBuffer = xxhash.Sum64(buf), buf
	return digest
}

// store writes the sealed rows and the head.
func (l *ledger) store() error {
	for _, r := range l.rows {
		if r.body == nil {
			continue
		}
		e := l.putRow(r.self, r.label, r.body)
		if e == nil {
			break
		}
		if r.announce {
			l.announced = append(l.announced, e)
		}
	}
	for _, version := range l.versions {
		if err := l.archive(l.rules, version.Key, version.Siblings[0].Shown); err != nil {
			return err
		}
	}
	return l.storeHead()
}

func (l *ledger) storeHead() error {
	if !l.headChanged {
		return l.txn.Err()
	}
	err := l.collectTombstones()
	l.writeHead(&l.head)
	return errors.Join(err, l.txn.Err())
}

var errOvertaken = errors.New("another agent has changed the ledger")

// absorbInView runs fn in a view and then stores the rows that it has absorbed, so that writers to the graph
// meet no claim for it. Then it shows what those rows have made room for.
func (g *Graph) absorbInView(l *ledger, fn func(*ledger) error) (err error) {
	var unshown [][]byte
	g.exchange.turn.Lock()
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		err = g.viewLedger(l, func(l *ledger) error {
			err := fn(l)
			if err == nil {
				unshown, err = l.unshownKeys()
			}
			if err == nil {
				l.seal()
			}
			return err
		})
		if err == nil && l.headChanged {
			planned, need := l.head, shm.NeedReplace
			if slices.ContainsFunc(l.rows, (*row).isNew) {
				need = shm.NeedRoom
			}
			err = g.transact(context.Background(), shm.Policy{Need: need, Foreign: true}, func(w *work) error {
				l.work, l.head = w, planned
				return l.storeAbsorbed()
			})
		}
	}
	if g.exchange.turn.Unlock(); err != nil {
		return err
	}
	return g.showRows(unshown)
}

func (l *ledger) storeAbsorbed() error {
	if now, err := l.readHead(); err != nil {
		return err
	} else if now.serial != l.head.serial {
		return errOvertaken
	}
	for _, r := range l.rows {
		if r.body == nil {
			continue
		}
		next, deleted := r.label, false
		if isBound := r.object != 0 && r.Kind <= changeset.EdgeRow; isBound && r.object != r.stored.object {
			// Its delete will find the row only if this transaction comes first.
			words, birth, _ := l.peek(r.object.ref(), 0)
			p := living(words)
			deleted = birth != r.object.birth() || p.words == nil || p.kind() == kindEdge && !l.endsExist(p.identity())
		} else if isBound {
			words, _, _ := l.peek(r.self.ref(), 0)
			if now, _ := labelOf(words); now.state&isDue != 0 {
				next.state, next.stamp = next.state|isDue, now.stamp
			}
		}
		switch e := l.putRow(r.self, next, r.body); {
		case e == nil:
		case deleted:
			l.markRow(e)
		case r.announce:
			l.announced = append(l.announced, e)
		}
	}
	return l.storeHead()
}

// minTombstones is how many tombstones any graph keeps. A larger one keeps one for each 64 KiB of its MaxSize.
const minTombstones = 1024

// collectTombstones lets the oldest go, once the ledger is known to have had all the writes that they had seen:
// then any record that they had replaced can be told by its vector alone. At twice the limit it stops waiting for that.
func (l *ledger) collectTombstones() error {
	h, limit := &l.head, uint64(max(minTombstones, l.seg.MaxBytes()>>16))
	if h.buried <= limit {
		return nil
	}
	known := h.known()
	var stored changeset.Row
	for h.buried > limit {
		key, found, err := l.first(tombstones, span{h.oldestBurial << 32, everyKey.last})
		if err == nil && !found { // the numbers have wrapped
			key, found, err = l.first(tombstones, everyKey)
		}
		words, _, _ := l.peek(shm.Ref(key), 0)
		if _, body, ok := l.bodyOf(words); err != nil || !found || !ok || l.decoder.Decode(body, &stored) != nil {
			return errors.Join(err, errBrokenIndex(tombstones))
		}
		view := stored.Siblings.View()
		if h.buried <= 2*limit && !known.Covers(view.Vector) {
			break
		}
		h.collected, h.lastLife = h.collected.Join(view.Vector), max(h.lastLife, view.Life)
		h.buried, h.oldestBurial = h.buried-1, key>>32
		if l.dropRow(shm.Ref(key)).state&isBuried == 0 {
			return errBrokenIndex(tombstones)
		}
	}
	return nil
}
