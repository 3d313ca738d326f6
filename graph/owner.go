package graph

import (
	"fmt"

	"github.com/shmgraph/shmgraph/changeset"
	"github.com/shmgraph/shmgraph/mvreg"
)

// guards reports whether a write to an attribute must go through a transaction, where the rules are applied.
func (g *Graph) guards(h handle, attr symbol) bool {
	set, err := g.currentRules()
	if err != nil || h.shape.kind() == kindNode && set.archived[h.shape.typ()] {
		return true
	}
	for _, rule := range set.owners[attr] {
		if rule.Host != set.host {
			return true
		}
	}
	return false
}

// owner returns the host that owns an attribute of the node with this name, or of an edge, or else "".
func (s *ruleSet) owner(attr symbol, isNode bool, name []byte) string {
	for _, rule := range s.owners[attr] {
		if rule.Node == "" || isNode && rule.Node == string(name) {
			return rule.Host
		}
	}
	return ""
}

// checkOwners refuses a change to what another host owns. An insert may carry a first value, so that every host
// can load the same file.
func (s *ruleSet) checkOwners(g *Graph, before, after parts) (err error) {
	if len(s.owners) == 0 || before.words == nil || after.words == nil || s.localTypes[after.typ()] {
		return nil
	}
	pairAttrs(before, after, func(sym symbol, _, j int) bool {
		if j >= 0 && !after.slot(j).pending() || s.localAttrs[sym] {
			return true
		}
		if host := s.owner(sym, after.kind() == kindNode, after.name()); host != "" && host != s.host {
			var name []string
			if name, err = g.nameOf(sym); err == nil {
				err = fmt.Errorf("%w: %s belongs to host %s", ErrNotOwner, quote(name[0]), quote(host))
			}
		}
		return err == nil
	})
	return err
}

// defendOwned writes this host's attributes again where a join has displaced them, as it can if the other host
// had not yet heard of the rule. That host's values go to the quarantine.
func (j *joiner) defendOwned(r *row, before *changeset.Record) error {
	if !before.Alive() || !r.view().Alive() {
		return nil
	}
	for sym := range j.rules.owners {
		name := changeset.Name(sym)
		ours, now := before.Entry(name), r.view().Entry(name)
		if j.rules.owner(sym, r.Kind == changeset.NodeRow, r.Key) != j.head.site.Host || sameValue(ours, now) {
			continue
		}
		if now != nil && !now.Restored {
			writer := j.head.siteOf(now.Dot.Site)
			if writer.Host == j.head.site.Host {
				continue // under an earlier id
			}
			attr, err := j.g.nameOf(sym)
			if err != nil {
				return err
			}
			j.refused = append(j.refused, newQuarantined(writer,
				fmt.Errorf("%w: %s of %s belongs to host %s", ErrNotOwner, quote(attr[0]), r.describe(), quote(j.head.site.Host)), now.Value.Data))
		}
		var cell changeset.Cell
		if ours != nil {
			cell = changeset.Cell{Type: ours.Value.Type, Data: ours.Value.Data}
		}
		cell.Stamp = j.now()
		if err := j.writeOne(r, mvreg.Update, name, cell, ours == nil || ours.Removed); err != nil {
			return err
		}
	}
	return nil
}

func (r *row) describe() string {
	if r.Kind != changeset.EdgeRow {
		return "node " + quote(string(r.Key))
	}
	from, to, typ, _ := changeset.SplitEdgeKey(r.Key)
	return fmt.Sprintf("edge %s from %s to %s", quote(string(typ)), quote(string(from)), quote(string(to)))
}
