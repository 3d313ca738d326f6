package graph

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/shm"
)

// MaxMemoSize is the most bytes in a memo.
const MaxMemoSize = 2 << 20

// SetMemo leaves a note for the tools of this host, such as the state of its peers. It is no part of the graph:
// it is not watched, saved or exchanged. No data deletes it.
func (g *Graph) SetMemo(name string, data []byte) error {
	if len(data) > MaxMemoSize {
		return fmt.Errorf("%w: memo %s has more than %d bytes", ErrLimit, quote(name), MaxMemoSize)
	}
	if err := checkName("memo name", name); err != nil {
		return err
	}
	if err := g.settleSite(); err != nil {
		return err
	}
	return g.transact(context.Background(), shm.Policy{}, func(w *work) error { return w.setMemo(userMemo(name), data) })
}

// Memo returns a copy of what SetMemo has left, or nil.
func (g *Graph) Memo(name string) ([]byte, error) { return g.readMemo(userMemo(name)) }

func userMemo(name string) []byte { return appendRowKey(nil, memoRow, "u"+name) }

var quarantineMemo = appendRowKey(nil, memoRow, "quarantine")

func (g *Graph) readMemo(key []byte) (data []byte, err error) {
	if !g.hasHead() {
		return nil, g.seg.Err()
	}
	err = g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) (err error) {
		_, data, err = w.memo(key)
		data = slices.Clone(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

func memoStart(key []byte) []byte { return wire.AppendBytes(key[:1:1], key[1:]) }

func (w *work) memo(key []byte) (object, []byte, error) {
	row, words, err := w.findRow(key)
	if row == 0 {
		return 0, nil, err
	}
	_, body, _ := w.bodyOf(words)
	return row, body[min(len(memoStart(key)), len(body)):], nil
}

func (w *work) setMemo(key, data []byte) error {
	switch row, old, err := w.memo(key); {
	case err != nil || bytes.Equal(old, data):
		return err
	case len(data) == 0:
		w.dropRow(row.ref())
	default:
		w.putRow(row, label{state: state(memoRow), hash: hashKey(key)}, append(memoStart(key), data...))
	}
	return w.txn.Err()
}

// Quarantined is something from another host that was not applied.
type Quarantined struct {
	From   Site
	Reason string
	Data   []byte // its first 4 KiB
	Size   int
}

const (
	maxQuarantined      = 256
	maxQuarantinedBytes = 4096
)

func newQuarantined(from Site, why error, data []byte) Quarantined {
	return Quarantined{from, why.Error(), data[:min(len(data), maxQuarantinedBytes)], len(data)}
}

// Quarantine lists the latest 256 things that were refused, oldest first. One that came again is there once.
func (g *Graph) Quarantine() (all []Quarantined, err error) {
	data, err := g.readMemo(quarantineMemo)
	for _, item := range splitItems(data) {
		in := wire.NewReader(item)
		all = append(all, Quarantined{changeset.ReadSite(&in), string(in.Bytes()), in.Bytes(), int(in.Number())})
	}
	return all, err
}

// ClearQuarantine empties the quarantine.
func (g *Graph) ClearQuarantine() error {
	if !g.hasHead() {
		return g.seg.Err()
	}
	return g.transact(context.Background(), shm.Policy{Need: shm.NeedDelete}, func(w *work) error { return w.setMemo(quarantineMemo, nil) })
}

func splitItems(data []byte) (items [][]byte) {
	for in := wire.NewReader(data); in.Left() != 0; {
		items = append(items, in.Bytes())
	}
	return items
}

func (l *ledger) quarantine(refused ...Quarantined) error {
	if len(refused) == 0 {
		return nil
	}
	_, old, err := l.memo(quarantineMemo)
	if err != nil {
		return err
	}
	items := splitItems(old)
	for _, q := range refused[:min(len(refused), maxQuarantined)] {
		item := wire.AppendNumber(wire.AppendBytes(wire.AppendBytes(changeset.AppendSite(nil, q.From), q.Reason), q.Data), q.Size)
		if !slices.ContainsFunc(items, func(other []byte) bool { return bytes.Equal(item, other) }) {
			items = append(items, item)
		}
	}
	var data []byte
	for _, item := range items[max(len(items)-maxQuarantined, 0):] {
		data = wire.AppendBytes(data, item)
	}
	return l.setMemo(quarantineMemo, data)
}
