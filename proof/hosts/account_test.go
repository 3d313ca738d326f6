package hosts

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"

	"github.com/shmgraph/shmgraph/graph"
)

// account is what one host did, and what it ends with. Writes are named by writeName.
type account struct {
	Written      []string // and acknowledged
	Replaced     []string // by a transaction of this host that had read them
	Overwritten  []string // those of them that were shown then
	Mixed        []string
	ConflictsMet int
	Diary        []string // a line for each transaction

	Shown, Kept []string
	Contents    []string // every node, edge, attribute and conflict
	Quarantined int
}

func writeName(object, attr, value string) string {
	return object + " " + attr + " " + strings.TrimSpace(value)
}

func edgeName(from, to string) string { return from + ">" + to }

// close completes the account from the graph.
func (a *agent) close() (account, error) {
	if report, err := a.g.Check(); err != nil || report.Bytes.Leaked != 0 {
		return a.account, errors.Join(err, fmt.Errorf("the graph is not sound: %+v", report))
	}
	for node, err := range a.g.Nodes() {
		if err != nil {
			return a.account, err
		}
		if mixed := mixedRecord(node); mixed != "" {
			a.Mixed = append(a.Mixed, mixed)
		}
		a.Contents = append(a.Contents, fmt.Sprint(node.Name(), " ", node.Type(), " ", node.ID()))
		if err := a.list(node.Name(), node); err != nil {
			return a.account, err
		}
	}
	for edge, err := range a.g.Edges() {
		if err == nil {
			name := edgeName(edge.From().Name(), edge.To().Name())
			a.Contents = append(a.Contents, name)
			err = a.list(name, edge)
		}
		if err != nil {
			return a.account, err
		}
	}
	conflicts, conflictsErr := a.g.Conflicts()
	for _, c := range conflicts {
		name := c.Name
		if c.IsEdge {
			name = edgeName(c.Name, c.To)
		}
		a.Contents = append(a.Contents, fmt.Sprint("conflict ", c.ID, " ", c.Kind, " ", name, " ", c.Lost.Site.ID))
		a.Kept = append(a.Kept, writeNames(name, c.Lost.Values)...)
	}
	quarantined, err := a.g.Quarantine()
	a.Quarantined = len(quarantined)
	slices.Sort(a.Contents)
	return a.account, errors.Join(conflictsErr, err)
}

func (a *account) list(name string, object graph.Object) error {
	attrs, err := object.Attrs()
	for _, attr := range attrs {
		a.Contents = append(a.Contents, fmt.Sprint(name, " ", attr.Name(), " ", xxhash.Sum64(attr.Value().Bytes())))
	}
	a.Shown = append(a.Shown, writeNames(name, attrs)...)
	return err
}

func writeNames(object string, attrs []graph.Attr) (names []string) {
	for _, attr := range attrs {
		if value, ok := attr.Value().Any().(string); ok {
			names = append(names, writeName(object, attr.Name(), value))
		}
	}
	return names
}

type verdict struct{ Written, Shown, Kept, Replaced, ConflictsMet int }

// judge knows nothing of dots or vectors: a write may be gone only if a transaction that replaced it had read it.
func judge(t *testing.T, accounts []account) (v verdict) {
	fates := map[string]*int{}
	assign := func(writes []string, fate *int) {
		for _, write := range writes {
			fates[write] = fate
		}
	}
	for _, a := range accounts {
		assert.Empty(t, differences(accounts[0].Contents, a.Contents), "the hosts differ")
		assert.Empty(t, a.Mixed, "mixed records")
		assert.Zero(t, a.Quarantined, "quarantined")
		reopened := slices.DeleteFunc(slices.Clone(accounts[0].Kept), func(write string) bool { return !slices.Contains(a.Overwritten, write) })
		blame(t, accounts, reopened, "were overwritten, and are in a conflict")
		assign(a.Replaced, &v.Replaced)
		v.ConflictsMet += a.ConflictsMet
	}
	assign(accounts[0].Kept, &v.Kept)
	assign(accounts[0].Shown, &v.Shown)
	var lost []string
	for _, a := range accounts {
		for _, write := range a.Written {
			if v.Written++; fates[write] == nil {
				lost = append(lost, write)
			} else {
				*fates[write]++
			}
		}
	}
	blame(t, accounts, lost, "were lost silently")
	return v
}

func blame(t *testing.T, accounts []account, writes []string, fault string) {
	for _, write := range writes[:min(len(writes), 3)] {
		t.Errorf("%q is one of %d writes that %s:\n%s", write, len(writes), fault, story(accounts, write))
	}
}

// story returns the transactions on a write's node around its time.
func story(accounts []account, write string) string {
	const context = 12
	var lines []string
	for _, a := range accounts {
		lines = append(lines, a.Diary...)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, strings.Fields(write)[0]+" ") })
	slices.Sort(lines)
	at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, write) })
	return strings.Join(lines[max(at-context, 0):min(at+2*context, len(lines))], "\n")
}

// differences returns what only one of two sorted lists has.
func differences(a, b []string) (only []string) {
	for _, lists := range [][2][]string{{a, b}, {b, a}} {
		for _, item := range lists[0] {
			if _, found := slices.BinarySearch(lists[1], item); !found {
				only = append(only, item)
			}
		}
	}
	return only
}
