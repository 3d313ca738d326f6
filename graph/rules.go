package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/mvreg"
	"github.com/shmgraph/shmgraph/shm"
)

// RuleKind says what a Rule does.
type RuleKind uint8

// The kinds of rule, each with the fields that it takes. The first two hold on this host; the others travel to all.
const (
	// LocalAttr keeps the Attr of every node and edge on this host, and keeps other hosts' values of it out.
	LocalAttr RuleKind = iota + 1
	// LocalType does the same for the nodes and edges of a Type, and for the edges of those nodes.
	LocalType
	// HostOwned lets only one Host write an Attr: of the Node with this name, or of every node and edge.
	HostOwned
	// Archived keeps every version of the nodes of a Type. See History.
	Archived
)

func (k RuleKind) String() string {
	if names := [...]string{"local-attr", "local-type", "host-owned", "archived"}; int(k-1) < len(names) {
		return names[k-1]
	}
	return "rule " + strconv.Itoa(int(k))
}

// Rule limits what is exchanged with other hosts, or adds to it. It is stored in the graph, and binds all its agents.
type Rule struct {
	Kind                   RuleKind
	Attr, Type, Node, Host string
}

func (r Rule) check() error {
	used := Rule{Kind: r.Kind}
	switch r.Kind {
	case LocalAttr:
		used.Attr = r.Attr
	case LocalType, Archived:
		used.Type = r.Type
	case HostOwned:
		used.Attr, used.Node, used.Host = r.Attr, r.Node, r.Host
	}
	if used != r || r.Attr+r.Type == "" || r.Kind == HostOwned && r.Host == "" {
		return fmt.Errorf("%w: %v with attribute %s, type %s, node %s and host %s is no rule",
			ErrInvalid, r.Kind, quote(r.Attr), quote(r.Type), quote(r.Node), quote(r.Host))
	}
	if len(r.Host) > changeset.MaxHostName {
		return fmt.Errorf("%w: host name %s is longer than %d bytes", ErrLimit, quote(r.Host), changeset.MaxHostName)
	}
	return checkName("rule", r.subject())
}

// A rule is an entry of a row. Its subject is the entry's name and its Host the value, so that two hosts that
// claim one attribute are a clash like any other, with the same winner everywhere.
func (r Rule) subject() string {
	return string(wire.AppendBytes(wire.AppendBytes([]byte{0, byte(r.Kind)}, r.Attr+r.Type), r.Node))
}

// parseRule reports false for a rule that this build does not know.
func parseRule(subject string, host []byte) (Rule, bool) {
	in := wire.NewReader([]byte(subject))
	in.Take(1)
	r := Rule{Kind: RuleKind(in.UpTo(127)), Attr: string(in.Bytes()), Node: string(in.Bytes()), Host: string(host)}
	if r.Kind == LocalType || r.Kind == Archived {
		r.Type, r.Attr = r.Attr, ""
	}
	return r, in.End() == nil && r.check() == nil
}

// ruleKeys are those of the row that travels and of the one that does not.
var ruleKeys = [...][]byte{{byte(changeset.RulesRow)}, {byte(localRulesRow)}}

func (k RuleKind) row() int {
	if k <= LocalType {
		return 1
	}
	return 0
}

// makeRuleRows makes them empty, so that agents can tell by their heads alone that they have not changed.
func (w *work) makeRuleRows() error {
	for _, key := range ruleKeys {
		if found, _, err := w.findRow(key); err != nil {
			return err
		} else if found == 0 {
			body := new(changeset.Encoder).Append(nil, &changeset.Row{Kind: changeset.Kind(key[0])})
			w.putRow(0, label{state: state(key[0]), hash: hashKey(key)}, body)
		}
	}
	return w.txn.Err()
}

// Declare adds rules, all at one instant. A HostOwned rule replaces one for the same attribute and node.
// Declare what is local before writing it: what was written earlier may still travel.
func (g *Graph) Declare(rules ...Rule) error { return g.changeRules(rules, false) }

// Revoke takes rules away, all at one instant. If one of them is not there it fails with ErrNotFound.
func (g *Graph) Revoke(rules ...Rule) error { return g.changeRules(rules, true) }

func (g *Graph) changeRules(rules []Rule, revoke bool) error {
	for _, rule := range rules {
		if err := rule.check(); err != nil {
			return err
		}
	}
	if err := g.beginLedger(); err != nil {
		return err
	}
	if slices.ContainsFunc(rules, func(r Rule) bool { return r.Kind.row() == 0 }) {
		g.seg.RaiseFlags(isGuarded)
	}
	isLocal := slices.ContainsFunc(rules, func(r Rule) bool { return r.Kind.row() == 1 })
	if isLocal && !revoke {
		// A value that has been overwritten since the last export would otherwise reach the other hosts as removed.
		if err := g.absorbStored(); err != nil {
			return err
		}
	}
	err := g.updateLedger(func(l *ledger) error {
		for _, rule := range rules {
			if err := l.changeRule(rule, revoke); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && isLocal {
		// Rows must take their values out of what has become local before an agent overwrites it.
		_ = g.absorbStored() // the rules hold; an export does what this cannot
	}
	return err
}

func (l *ledger) changeRule(rule Rule, revoke bool) error {
	name, err := l.g.intern(rule.subject(), nil)
	if err != nil {
		return err
	}
	r, err := l.rowFor(ruleKeys[rule.Kind.row()])
	if err != nil {
		return err
	}
	cell, held := r.view().Get(changeset.Name(name))
	if held = held && string(cell.Data) == rule.Host; revoke && !held {
		return fmt.Errorf("rule %v for %s: %w", rule.Kind, quote(rule.Attr+rule.Type), ErrNotFound)
	} else if held && !revoke {
		return nil
	}
	op := mvreg.Update
	if r.announce = true; !r.view().Alive() {
		op = mvreg.Insert
	}
	return l.writeOne(r, op, changeset.Name(name), changeset.Cell{Type: uint8(String), Data: []byte(rule.Host)}, revoke)
}

// Rules lists the rules, by kind and name.
func (g *Graph) Rules() ([]Rule, error) {
	if !g.isLedgerBegun() {
		return nil, g.seg.Err()
	}
	set, err := g.currentRules()
	if err != nil {
		return nil, err
	}
	return slices.Clone(set.list), nil
}

// ruleSet is an agent's copy of the rules.
type ruleSet struct {
	seen [len(ruleKeys)]shm.Seen
	list []Rule
	host string
	// localDot is that of the last change to the local rules. To have had one and lost it again is a change too.
	localDot mvreg.Dot

	localAttrs, localTypes, archived map[symbol]bool
	owners                           map[symbol][]Rule // those for one node first
}

func (g *Graph) currentRules() (*ruleSet, error) {
	if set := g.rules.Load(); set != nil && set.seen[0].Unchanged() && set.seen[1].Unchanged() {
		return set, g.seg.Err()
	}
	if err := g.settleSite(); err != nil {
		return nil, err
	}
	var set *ruleSet
	for torn := true; torn; torn = !set.seen[0].Unchanged() || !set.seen[1].Unchanged() {
		var err error
		if set, err = g.readRules(); err != nil {
			return nil, err
		}
	}
	g.rules.Store(set)
	return set, nil
}

func (g *Graph) readRules() (*ruleSet, error) {
	set := &ruleSet{localAttrs: map[symbol]bool{}, localTypes: map[symbol]bool{}, archived: map[symbol]bool{}, owners: map[symbol][]Rule{}}
	var rows [len(ruleKeys)]object
	err := g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			rows[i], _, err = w.findRow(ruleKeys[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		_, _, set.seen[i] = g.seg.Peek(row.ref())
	}
	err = g.transact(context.Background(), shm.Policy{ReadOnly: true}, func(w *work) (err error) {
		h, err := w.readHead()
		set.list, set.host = nil, h.site.Host
		for i := 0; i < len(rows) && err == nil; i++ {
			err = w.addRules(set, rows[i])
		}
		return err
	})
	slices.SortFunc(set.list, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Attr+a.Type, b.Attr+b.Type), strings.Compare(a.Node, b.Node))
	})
	for i := len(set.list) - 1; i >= 0 && err == nil; i-- {
		rule := set.list[i]
		var sym symbol
		switch sym, err = g.intern(rule.Attr+rule.Type, nil); rule.Kind {
		case LocalAttr:
			set.localAttrs[sym] = true
		case LocalType:
			set.localTypes[sym] = true
		case HostOwned:
			set.owners[sym] = append(set.owners[sym], rule)
		case Archived:
			set.archived[sym] = true
		}
	}
	return set, err
}

func (w *work) addRules(set *ruleSet, row object) (err error) {
	var stored changeset.Row
	words, _, _ := w.peek(row.ref(), 0)
	if _, body, ok := w.bodyOf(words); !ok || new(changeset.Decoder).Decode(body, &stored) != nil {
		return errMalformed(row.ref())
	}
	if stored.Kind == localRulesRow {
		set.localDot = stored.Siblings.View().Dot
	}
	set.list, err = w.g.rulesIn(set.list, &stored)
	return err
}

func (g *Graph) rulesIn(rules []Rule, stored *changeset.Row) ([]Rule, error) {
	for name, cell := range stored.Siblings.View().All() {
		subject, err := g.nameOf(symbol(name))
		if err != nil {
			return nil, err
		}
		// No other host can make something local here.
		if rule, known := parseRule(subject[0], cell.Data); known && ruleKeys[rule.Kind.row()][0] == byte(stored.Kind) {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

func (s *ruleSet) sameLocalRules(other *ruleSet) bool { return s.localDot == other.localDot }
