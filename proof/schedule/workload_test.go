//go:build failpoints

package schedule

import "github.com/shmgraph/shmgraph/graph"

// kind makes a random call of one kind, for an agent to make later.
type kind func(*run, *agent) func() error

func bind[T any](call func(T) error, argument T) func() error {
	return func() error { return call(argument) }
}

// The kinds that appear twice are those that meet every other.
var kinds = []kind{
	readAny, readAny, writeNumber, writeNumber, updateAttrs, updateAttrs, viewAll, viewAll,
	func(r *run, a *agent) func() error { return bind(a.writeBoth, r.anyNode()) },
	func(r *run, a *agent) func() error { return bind(a.write, listOfNode(r.anyNode())) },
	func(r *run, a *agent) func() error { return bind(a.publish, r.anyNode()) },
	func(r *run, a *agent) func() error { return bind(a.insert, r.anyItem()) },
	func(_ *run, a *agent) func() error { return a.listNodes },
	func(_ *run, a *agent) func() error { return a.check },
	func(_ *run, a *agent) func() error { return a.rejoin },
	writeSkew, phantom, pinOrReplace, linkOrToggle,
}

func (r *run) anyNode() int    { return r.random.IntN(r.nodes) }
func (r *run) anyAttr() cell   { return cell(r.random.IntN(r.nodes * attrsPerNode)) }
func (r *run) anyNumber() cell { return cell(r.anyNode()*attrsPerNode + r.random.IntN(2)) }
func (r *run) anyItem() cell   { return cell(firstItem + r.random.IntN(r.nodes)) }

func (r *run) some(least int, pick func() cell) (picked []cell) {
	for range least + r.random.IntN(3) {
		picked = append(picked, pick())
	}
	return picked
}

func readAny(r *run, a *agent) func() error {
	return bind(a.read, anyOf(r.random, []func() cell{r.anyNumber, r.anyAttr, r.anyItem})())
}

func writeNumber(r *run, a *agent) func() error { return bind(a.write, r.anyNumber()) }

func updateAttrs(r *run, a *agent) func() error {
	return bind(a.update, plan{reads: r.some(0, r.anyAttr), writes: r.some(0, r.anyAttr), readsBallast: r.wide})
}

// writeSkew decides on every node and writes one.
func writeSkew(r *run, a *agent) func() error {
	return bind(a.update, plan{reads: []cell{0, attrsPerNode}, writes: []cell{cell(r.random.IntN(2) * attrsPerNode)}})
}

// phantom decides on which items there are, and changes that or an attribute.
func phantom(r *run, a *agent) func() error {
	return bind(a.update, plan{listsItems: true, writes: []cell{anyOf(r.random, []func() cell{r.anyItem, r.anyItem, r.anyNumber})()}})
}

// viewAll reads everything twice, so that a write which lands inside the view is seen by one of the readings.
func viewAll(r *run, a *agent) func() error {
	var p plan
	for _, c := range r.random.Perm(r.nodes * attrsPerNode) {
		p.reads = append(p.reads, cell(c))
	}
	p.reads, p.listsItems = append(p.reads, p.reads...), true
	return bind(a.view, p)
}

func pinOrReplace(r *run, a *agent) func() error {
	node, way := r.anyNode(), r.random.IntN(8)
	if way >= 4 {
		return bind(a.write, listOfNode(node))
	}
	return func() error {
		return a.pin(node, []func(func(*graph.Tx) error) error{nil, nil, a.g.View, a.g.Update}[way])
	}
}

func linkOrToggle(r *run, a *agent) func() error {
	node, item := r.anyNode(), r.anyItem()
	if r.random.IntN(2) == 0 {
		return bind(a.update, plan{writes: []cell{item}})
	}
	return func() error { return a.link(node, item) }
}
