package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/shm"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed of the damage")
	seeds     = flag.Int("seeds", 0, "how many damaged files to try (default: some hundreds, or 20 with -short)")
)

// victim is a file to damage. Most of a segment is zeroes that nothing reads, so damage aims at the words in use:
// the header's, and those of each page, be it of tables, heads, records or a ring.
type victim struct {
	sound, scratch segmentFile
	regions        [][]int
	settings       graph.GraphSettings
	use            func(g *graph.Graph, ok func(error) bool) // beside reading and writing everything
}

const victimNodes = 60

// populate gives a graph indexes of two levels, a hub, and values of every kind of size.
func populate(t testing.TB, g *graph.Graph) {
	hub := insert(t, g, "hub", count.Is(0), image.Is(filling(0, 70_000)))
	for i := range victimNodes {
		node := insert(t, g, nameOf("node", i), count.Is(uint64(i)), label.Is(wording(uint64(i%7))))
		if i%3 == 0 {
			require.NoError(t, errorOf(g.SetEdge(hub, node, "has", count.Is(0))))
		}
	}
	require.NoError(t, find(t, g, nameOf("node", 3)).Own())
}

// newVictim copies a segment while its agent has a pin, a loan, a view and claims, so that whoever opens
// the copy also has to reclaim all that.
func newVictim(t testing.TB) *victim {
	settings := graphtest.Settings(t)
	settings.MaxSize = shm.MinSize
	g := graphtest.Attach(t, settings)
	populate(t, g)
	pinned, err := graph.Pin(image, find(t, g, "hub"))
	require.NoError(t, err)
	defer pinned.Release()
	loan, err := graph.Borrow(g, image, 300)
	require.NoError(t, err)
	defer loan.Release()

	v := &victim{settings: graph.GraphSettings{Name: "test", Dir: graphtest.Dir(t)}}
	contested, attempts := find(t, g, nameOf("node", 1)), 0
	require.NoError(t, g.View(func(*graph.Tx) error {
		return g.Update(func(tx *graph.Tx) error {
			err := errors.Join(increment(tx, contested), errorOf(tx.InsertNode("unborn", "thing")))
			if attempts++; attempts == 1 {
				return errors.Join(err, count.Set(contested, 100)) // a second attempt claims what it reads
			}
			v.sound = readSegment(t, settings)
			return err
		})
	}))

	v.findRegions()
	return v
}

func (v *victim) findRegions() {
	v.regions = [][]int{nil}
	for at := 0; at < headerBytes; at += 8 {
		v.regions[0] = append(v.regions[0], at)
	}
	for page := 0; page < len(v.sound); page += pageBytes {
		var used []int
		for at := max(page, headerBytes); at < page+pageBytes; at += 8 {
			if word := v.sound.word(at); word != 0 && word != v.sound.word(at-8) { // a filling counts once
				used = append(used, at)
			}
		}
		if used != nil {
			v.regions = append(v.regions, used)
		}
	}
}

// blowBytes is the length of one blow in a script: the region, the word in it (2 bytes), how to change it,
// and an argument (2 bytes).
const blowBytes = 6

func (v *victim) damaged(script []byte) segmentFile {
	v.scratch = append(v.scratch[:0], v.sound...)
	file, length := v.scratch, len(v.sound)
	for ; len(script) >= blowBytes; script = script[blowBytes:] {
		region := v.regions[int(script[0])%len(v.regions)]
		at, argument := region[int(binary.LittleEndian.Uint16(script[1:]))%len(region)], binary.LittleEndian.Uint16(script[4:])
		switch how := script[3]; {
		case how < 64:
			file[at+int(argument%8)] ^= 1 << (how % 8)
		case how < 96:
			file[at+int(argument%8)] = byte(argument >> 8)
		case how < 128: // a neighbour, which may be a word that is still zero
			file[min(at+int(argument%128), length-1)] ^= byte(argument >> 8)
		case how < 160: // nearly right
			file.setWord(at, file.word(at)+uint64(int8(argument))<<(how%2*32))
		case how < 208: // right for another place
			file.setWord(at, file.word(region[int(argument)%len(region)]))
		case how < 224:
			file.setWord(at, 0)
		case how < 240:
			file.setWord(at, ^uint64(0)>>(argument%4))
		case how < 252: // a sector that never reached the disk
			clear(file[at&^511:][:512])
		default:
			length = min(length, at+1)
		}
	}
	return file[:length]
}

var documentedErrors = []error{
	graph.ErrDamaged, graph.ErrRefused, graph.ErrNotFound, graph.ErrExists, graph.ErrType, graph.ErrFull, graph.ErrLimit,
	graph.ErrConflict, graph.ErrRevoked, graph.ErrInvalid, context.Canceled,
}

// survive uses a damaged file in every way. It reports whether the damage was noticed.
func (v *victim) survive(t *testing.T, script []byte) (noticed bool) {
	v.damaged(script).write(t, v.settings)
	defer os.Remove(segmentPath(v.settings))
	watchdog := time.AfterFunc(hangLimit, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("%s hangs on the damage %x", t.Name(), script))
	})
	defer watchdog.Stop()
	ok := func(err error) bool {
		noticed = noticed || errors.Is(err, graph.ErrDamaged) || errors.Is(err, graph.ErrRefused)
		documented := slices.ContainsFunc(documentedErrors, func(kind error) bool { return errors.Is(err, kind) })
		require.True(t, err == nil || documented, "the damage %x gives: %v", script, err)
		return err == nil
	}
	g, err := graph.Open(v.settings)
	if !ok(err) {
		return noticed
	}
	defer func() { ok(g.Close()) }()
	ok(errorOf(g.Check()))
	w, err := g.Watch(graph.Filter{Existing: true, Agents: true})
	watching := ok(err)
	if readEverything(g, ok); v.use != nil {
		v.use(g, ok)
	}
	writeEverything(g, ok)
	for watching {
		watching = ok(errorOf(w.Next(&impatient{Context: context.Background()})))
	}
	ok(errorOf(g.Check()))
	return noticed
}

func readEverything(g *graph.Graph, ok func(error) bool) {
	ok(errorOf(g.Stat()))
	for node, err := range g.Nodes() {
		if ok(err) {
			ok(errorOf(node.Copy()))
			ok(errorOf(count.Get(node)))
			ok(errorOf(g.NodeByID(node.ID())))
			ok(errorOf(collect(node.EdgesIn())))
			if pinned, err := graph.Pin(image, node); ok(err) {
				_ = bytes.Count(pinned.Data, []byte{0}) // touches every page
				pinned.Release()
			}
		}
	}
	ok(g.View(func(tx *graph.Tx) error {
		for edge, err := range tx.Edges() {
			if ok(err) {
				ok(errorOf(edge.Copy()))
				ok(errorOf(edge.To().List()))
			}
		}
		return nil
	}))
}

func writeEverything(g *graph.Graph, ok func(error) bool) {
	fresh, err := g.InsertNode("fresh", "new type", image.Is(filling(0, 140_000)))
	inserted := ok(err)
	for i := range victimNodes {
		node, err := g.NodeByName(nameOf("node", i))
		if !ok(err) {
			continue
		}
		ok(count.Set(node, 1))
		ok(label.Set(node, wording(uint64(i))))
		ok(g.Update(func(tx *graph.Tx) error { return cmp.Or(increment(tx, node), label.Remove(tx.Node(node))) }))
		if inserted && i%2 == 0 {
			ok(errorOf(g.SetEdge(node, fresh, "has")))
		}
	}
	for node, err := range g.Nodes() {
		if ok(err) {
			ok(g.DeleteNode(node))
		}
	}
}

func randomScript(seed int) []byte {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	script := make([]byte, blowBytes<<random.IntN(5))
	for i := range script {
		script[i] = byte(random.Uint32())
	}
	return script
}

func TestADamagedSegmentGivesErrorsAndNeverAPanicHangOrFault(t *testing.T) {
	newVictim(t).surviveMany(t, sized(1000, 20))
}

func (v *victim) surviveMany(t *testing.T, usually int) {
	require.False(t, v.survive(t, nil), "the sound file counts as damaged")
	tries, noticed := cmp.Or(*seeds, usually), 0
	for seed := *firstSeed; seed < *firstSeed+tries; seed++ {
		t.Run(nameOf("seed", seed), func(t *testing.T) {
			if v.survive(t, randomScript(seed)) {
				noticed++
			}
		})
	}
	t.Logf("%d of %d files were found damaged; the rest were hit in values, hints or free memory", noticed, tries)
}

func FuzzDamagedSegment(f *testing.F) {
	v := newVictim(f)
	for seed := range 8 {
		f.Add(randomScript(seed))
	}
	f.Fuzz(func(t *testing.T, script []byte) { v.survive(t, script) })
}
