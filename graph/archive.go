package graph

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// NodeVersion is a state that a node of an Archived type has had on some host, without its local-only attributes.
type NodeVersion struct {
	// Hash is the SHA-256 of the node's name, type and values. A state that comes again is one version.
	Hash [sha256.Size]byte
	// Site is one that has had the state, and Seen is when this host learnt of it, by its wall clock.
	Site  Site
	Seen  time.Time
	Type  string
	Attrs []Attr // by name
}

// History lists the versions of the node with this name, deleted or not, in the order in which this host learnt of them.
func (g *Graph) History(node string) (versions []NodeVersion, err error) {
	if !g.isLedgerBegun() {
		return nil, g.seg.Err()
	}
	err = g.readLedger(func(l *ledger) error {
		versions = nil
		return l.eachRef(rowsByName, group(hashName(node)), func(ref shm.Ref) error {
			defer l.discard()
			r, _, err := l.rowAt(ref)
			if r == nil || r.Kind != changeset.VersionRow || len(r.Key) < sha256.Size || string(r.Key[sha256.Size:]) != node {
				return err
			}
			version, err := l.versionOf(r)
			versions = append(versions, version)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(versions, func(a, b NodeVersion) int { return cmp.Or(a.Seen.Compare(b.Seen), bytes.Compare(a.Hash[:], b.Hash[:])) })
	return versions, nil
}

func (l *ledger) versionOf(r *row) (NodeVersion, error) {
	view := r.view()
	v := NodeVersion{Hash: [sha256.Size]byte(r.Key), Site: l.head.siteOf(view.Dot.Site), Seen: time.Unix(0, int64(r.links>>32)*1e9+int64(r.object))}
	if r.state&isDue != 0 {
		v.Site = l.head.site
	}
	for i := range view.Shown {
		entry := &view.Shown[i]
		if entry.Key == changeset.Self {
			_, typ, _ := changeset.SplitIdentity(entry.Value.Data)
			v.Type = string(typ)
			continue
		}
		a, err := l.attrOf(entry)
		if v.Attrs = append(v.Attrs, a); err != nil {
			return v, err
		}
	}
	slices.SortFunc(v.Attrs, compareNames)
	return v, nil
}

func compareNames(a, b Attr) int { return strings.Compare(a.name, b.name) }

// attrOf copies an entry's value.
func (l *ledger) attrOf(entry *changeset.Entry) (a Attr, err error) {
	name, err := l.g.nameOf(symbol(entry.Key))
	if err != nil {
		return a, err
	}
	if a.name, a.stamp = name[0], entry.Value.Stamp; !entry.Removed {
		a.value, err = ValueFromBytes(Type(entry.Value.Type), entry.Value.Data)
	}
	return a, err
}

// versionHash hashes the entries of a version, of which the first is its Self.
func (g *Graph) versionHash(node []byte, entries []changeset.Entry) (sum [sha256.Size]byte, err error) {
	attrs := make([]Attr, len(entries)-1)
	for i := range attrs {
		name, err := g.nameOf(symbol(entries[i+1].Key))
		if err != nil {
			return sum, err
		}
		attrs[i] = Attr{name: name[0], value: Value{typ: Type(entries[i+1].Value.Type), list: entries[i+1].Value.Data}}
	}
	slices.SortFunc(attrs, compareNames)
	_, typ, _ := changeset.SplitIdentity(entries[0].Value.Data)
	hash, buf := sha256.New(), wire.AppendBytes(wire.AppendBytes(nil, node), typ)
	hash.Write(buf)
	for i := range attrs {
		a := &attrs[i]
		buf = wire.AppendNumber(wire.AppendNumber(wire.AppendBytes(buf[:0], a.name), uint8(a.value.typ)), len(a.value.list))
		hash.Write(buf)
		hash.Write(a.value.list)
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}

func (g *Graph) checkVersion(r *changeset.Row) error {
	record := &r.Siblings[0]
	if len(record.Kept) != 0 || slices.ContainsFunc(record.Shown, func(e changeset.Entry) bool { return e.Removed }) {
		return errors.New("the version has conflicts or removals")
	}
	sum, err := g.versionHash(r.Key[sha256.Size:], record.Shown)
	if err == nil && sum != [sha256.Size]byte(r.Key) {
		return errors.New("the version fails its hash")
	}
	return err
}

// labelVersion lists a version under its node, and dates it: the seconds are in the links, the rest in place of an object.
func (l *label) labelVersion(node []byte) {
	now := time.Now()
	l.links, l.object = uint64(now.Unix())<<32|uint64(hashBytes(node)), object(now.Nanosecond())
}

// archiveChange keeps a node as it was and as a commit leaves it, if its type is archived.
func (w *work) archiveChange(rules *ruleSet, states ...parts) error {
	for _, p := range states {
		if p.kind() != kindNode || !rules.archived[p.typ()] {
			continue
		}
		typ, err := w.g.nameOf(p.typ())
		if err != nil {
			return err
		}
		entries := []changeset.Entry{{Value: changeset.Cell{Type: uint8(Bytes), Data: changeset.Identity(nil, 0, typ[0])}}}
		for i := range p.count() {
			f, ok := p.field(i)
			if !ok {
				return errBadAttrs
			}
			cell := changeset.Cell{Type: uint8(f.typ())}
			if cell.Data, err = w.bytesOf(f); err != nil {
				return err
			}
			entries = append(entries, changeset.Entry{Key: changeset.Name(f.symbol()), Value: cell})
		}
		if err := w.archive(rules, p.name(), entries); err != nil {
			return err
		}
	}
	return nil
}

// archiveSiblings keeps the records of a row, whose authors may not have known of the rule.
func (j *joiner) archiveSiblings(r *row) error {
	for i := 0; i < len(r.Siblings) && r.Kind == changeset.NodeRow && len(r.Siblings) > 1; i++ {
		self := r.Siblings[i].Entry(changeset.Self)
		if self == nil {
			continue
		}
		_, name, _ := changeset.SplitIdentity(self.Value.Data)
		if typ, err := j.g.symbolOf(string(name), nil); err != nil {
			return err
		} else if j.rules.archived[typ] {
			j.versions = append(j.versions, changeset.Row{Key: r.Key, Siblings: changeset.Siblings{r.Siblings[i].Clone()}})
		}
	}
	return nil
}

// archive adds a version, which is due for a dot, unless the ledger has it.
func (w *work) archive(rules *ruleSet, node []byte, shown []changeset.Entry) error {
	var entries []changeset.Entry
	for i := range shown {
		if e := &shown[i]; !e.Removed && !rules.localAttrs[symbol(e.Key)] {
			entries = append(entries, changeset.Entry{Key: e.Key, Value: changeset.Cell{Type: e.Value.Type, Data: e.Value.Data}})
		}
	}
	w.strict = true // what is archived must be what is committed
	sum, err := w.g.versionHash(node, entries)
	if err != nil {
		return err
	}
	key := append(appendRowKey(nil, changeset.VersionRow, sum[:]), node...)
	if found, _, err := w.findRow(key); found != 0 || err != nil {
		return err
	}
	l := label{state: state(changeset.VersionRow), hash: hashKey(key)}
	l.labelVersion(node)
	version := changeset.Row{Kind: changeset.VersionRow, Key: key[1:], Siblings: changeset.Siblings{{Life: 1, Shown: entries}}}
	w.txn.Policy.Need = shm.NeedRoom // the reserve is not for what is kept for ever
	if e := w.putRow(0, l, new(changeset.Encoder).Append(nil, &version)); e != nil {
		w.markRow(e)
	}
	return w.txn.Err()
}

// absorbVersion gives a new version its dot. One of a local-only type gets none, and so stays here.
func (l *ledger) absorbVersion(r *row) error {
	if r.state&isDue == 0 {
		return nil
	}
	self := r.view().Entry(changeset.Self)
	if self == nil || len(r.Siblings) != 1 {
		return errMalformed(r.self.ref())
	}
	_, name, _ := changeset.SplitIdentity(self.Value.Data)
	typ, err := l.g.symbolOf(string(name), nil)
	if r.blocked = l.rules.localTypes[typ]; r.blocked || err != nil {
		return err
	}
	record, dot := &r.Siblings[0], mvreg.Dot{Counter: l.head.counter + 1, Site: l.head.site.ID}
	record.Dot, record.Vector, r.announce = dot, mvreg.VersionVector{dot}, true
	r.eachEntry(func(entry *changeset.Entry) { entry.Dot = dot })
	l.noteWrite(r, dot)
	return nil
}
