package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
	"github.com/shmgraph/shmgraph/replica"
)

const (
	graphName = "world"
	// There are enough shared nodes for many conflicts to stay open, and few enough for many to arise.
	sharedNodes = 60
	pace        = 4 * time.Millisecond
	imageBytes  = 100_000
)

// Every write has a value of its own, its token. owner and attempt are always written together, with one token.
var (
	owner   = graph.NewKey[string]("owner")
	attempt = graph.NewKey[string]("attempt")
	note    = graph.NewKey[string]("note")
	image   = graph.NewKey[string]("image") // the token, padded to be a large value
	pulse   = graph.NewKey[uint64]("pulse")

	tracked = []graph.Key[string]{owner, attempt, note, image}
)

// progress is how far a host has come.
type progress struct {
	Clock  time.Duration
	Root   string
	Pulses map[string]uint64 // by host
	Status replica.Status
}

// agent is an ordinary program: it knows nothing of other hosts but that a value can have rivals.
type agent struct {
	g      *graph.Graph
	host   string
	random *rand.Rand
	steps  uint64
	account
}

var agentRole = proctest.Register("agent", func(args []string) error {
	g, err := graph.Open(graph.GraphSettings{Dir: args[0], Name: graphName, Host: args[1], Strategy: graph.MVRegister})
	if err != nil {
		return err
	}
	defer g.Close()
	seed, err := strconv.ParseUint(args[2], 10, 64)
	if err != nil {
		return err
	}
	commands := make(chan string)
	go func() {
		defer close(commands)
		for command, ok := proctest.Hear(); ok; command, ok = proctest.Hear() {
			commands <- command
		}
	}()
	return (&agent{g: g, host: args[1], random: rand.New(rand.NewPCG(seed, 0))}).obey(commands)
})

func (a *agent) obey(commands <-chan string) (err error) {
	var tick <-chan time.Time
	for err == nil {
		select {
		case <-tick:
			err = a.step()
		case command := <-commands:
			switch command {
			case "work":
				tick = time.Tick(pace)
			case "rest":
				tick = nil
			case "progress":
				err = say(a.progress())
			case "account":
				err = say(a.close())
			default:
				return nil
			}
		}
	}
	return err
}

func say[Answer any](answer Answer, err error) error {
	line, encodingErr := json.Marshal(answer)
	if err = errors.Join(err, encodingErr); err == nil {
		proctest.Say(string(line))
	}
	return err
}

func (a *agent) progress() (progress, error) {
	root, rootErr := a.g.Root()
	status, statusErr := replica.ReadStatus(a.g)
	now := progress{time.Duration(lww.Now()), fmt.Sprintf("%x", root), map[string]uint64{}, status}
	for node, err := range a.g.NodesByType("host") {
		if err == nil {
			now.Pulses[node.Name()], err = pulse.Get(node)
		}
		if err != nil {
			return now, err
		}
	}
	return now, errors.Join(rootErr, statusErr)
}

// step makes one write to the host's own node and one transaction, and notes them once they have returned.
func (a *agent) step() error {
	a.steps++
	own, err := a.g.NodeByName(a.host)
	if errors.Is(err, graph.ErrNotFound) {
		own, err = a.g.InsertNode(a.host, "host", pulse.Is(0))
	}
	if err != nil {
		return err
	}
	if err := pulse.Set(own, a.steps); err != nil {
		return err
	}
	m := move{
		token: fmt.Sprint(a.host, "-", a.steps), choice: a.random.IntN(100),
		node: fmt.Sprint("shared-", a.random.IntN(sharedNodes)), other: fmt.Sprint("post-", a.random.IntN(4)),
	}
	planned := m
	if err := a.g.Update(func(tx *graph.Tx) error { m = planned; return m.make(tx) }); err != nil {
		return err
	}
	a.Written, a.Replaced = append(a.Written, m.written...), append(a.Replaced, m.replaced...)
	// The machines share one wall clock, so these lines sort into a timeline.
	a.Diary = append(a.Diary, fmt.Sprint(time.Now().Format("15:04:05.000000 "), m.token, " on ", m.node, " ", m.did, m.written, " after reading ", m.replaced))
	a.Overwritten = append(a.Overwritten, m.overwritten...)
	a.Mixed, a.ConflictsMet = append(a.Mixed, m.mixed...), a.ConflictsMet+m.conflictsMet
	return nil
}

// move is one transaction.
type move struct {
	token, node, other string
	choice             int
	effects
}

// effects name each write as "object attribute token".
type effects struct {
	written, replaced, overwritten, mixed []string
	conflictsMet                          int
	did                                   string
}

func (m *move) make(tx *graph.Tx) error {
	if m.choice < 5 { // never written again, so only the transport can lose it
		m.node, m.written = m.token, []string{writeName(m.token, note.Name(), m.token)}
		_, err := tx.InsertNode(m.token, "thing", note.Is(m.token))
		return err
	}
	if m.choice < 15 {
		return m.writeEdge(tx)
	}
	node, err := tx.NodeByName(m.node)
	if errors.Is(err, graph.ErrNotFound) {
		// With no values, which would replace the unread ones that lost to the delete.
		m.did = "inserts "
		_, err = tx.InsertNode(m.node, "thing")
		return err
	}
	if err != nil {
		return err
	}
	switch {
	case m.choice < 55:
		return m.write(node, m.node, note)
	case m.choice < 95:
		if mixed := mixedRecord(node); mixed != "" {
			m.mixed = append(m.mixed, mixed)
		}
		return errors.Join(m.write(node, m.node, owner), m.write(node, m.node, attempt))
	case m.choice < 97:
		return m.write(node, m.node, image)
	}
	for _, key := range tracked {
		if err := m.replace(node, m.node, key); err != nil {
			return err
		}
	}
	m.did = "deletes "
	return tx.DeleteNode(node)
}

func findOrInsert(tx *graph.Tx, name string) (graph.Node, error) {
	node, err := tx.NodeByName(name)
	if errors.Is(err, graph.ErrNotFound) {
		return tx.InsertNode(name, "thing")
	}
	return node, err
}

func (m *move) writeEdge(tx *graph.Tx) error {
	m.node = edgeName("post", m.other)
	from, fromErr := findOrInsert(tx, "post")
	to, toErr := findOrInsert(tx, m.other)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	edge, err := tx.SetEdge(from, to, "sees")
	if err != nil {
		return err
	}
	return m.write(edge, m.node, note)
}

// replace notes every value that this host has of an attribute as seen by the transaction.
func (m *move) replace(object graph.Object, name string, key graph.Key[string]) error {
	values, err := key.Of(object).Values()
	if errors.Is(err, graph.ErrNotFound) {
		return nil
	}
	for _, value := range values {
		m.replaced = append(m.replaced, writeName(name, key.Name(), value))
	}
	if shown, err := key.Get(object); err == nil {
		m.overwritten = append(m.overwritten, writeName(name, key.Name(), shown))
	}
	if len(values) > 1 {
		m.conflictsMet++
	}
	return err
}

func (m *move) write(object graph.Object, name string, key graph.Key[string]) error {
	if err := m.replace(object, name, key); err != nil {
		return err
	}
	m.written = append(m.written, writeName(name, key.Name(), m.token))
	if key == image {
		return key.Set(object, fmt.Sprintf("%-*s", imageBytes, m.token))
	}
	return key.Set(object, m.token)
}

// mixedRecord describes a node whose owner and attempt are not from one write.
func mixedRecord(node graph.Node) string {
	first, _ := owner.Get(node)
	second, _ := attempt.Get(node)
	if first == second {
		return ""
	}
	return fmt.Sprintf("%s: owner %q, attempt %q", node.Name(), first, second)
}
