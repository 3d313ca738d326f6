package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// board is memory that the two processes share outside the graph: the bare signal that the graph is compared
// with, and the receiver's clock readings. Each has a cache line to itself.
type board struct {
	signal atomic.Uint32
	_      [124]byte
	ready  atomic.Int64 // rounds for which the receiver has begun to wait
	_      [120]byte
	heard  int64 // when the signal or the event arrived
	read   int64 // when the value was in hand
	done   atomic.Int64
}

func openBoard(dir string) (*board, error) {
	file, err := os.OpenFile(filepath.Join(dir, "board"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(4096); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return (*board)(unsafe.Pointer(&memory[0])), nil
}

const (
	imageBytes = 640 * 480 * 3
	// Rounds alternate in blocks between the bare signal and the graph, so that both meet the same drift.
	block = 50
)

func isBare(round int64) bool { return round/block%2 == 0 }

var receiver = proctest.Register("receiver", func(args []string) error {
	dir, how := args[0], args[1]
	rounds, _ := strconv.ParseInt(args[2], 10, 64)
	shared, err := openBoard(dir)
	if err != nil {
		return err
	}
	g, err := graph.Open(graph.GraphSettings{Dir: dir})
	if err != nil {
		return err
	}
	defer g.Close()
	w, err := g.Watch(graph.Filter{})
	if err != nil {
		return err
	}
	proctest.Say("watching")
	for round := range rounds {
		shared.ready.Store(round + 1)
		var heard, read int64
		if isBare(round) {
			for old := shared.signal.Load(); old != uint32(round+1); old = shared.signal.Load() {
				if how != "polling" {
					_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.signal)), 0, uintptr(old), 0, 0, 0)
				}
			}
			heard = lww.Now()
		} else if heard, read, err = receive(w, how, round); err != nil {
			return err
		}
		shared.heard, shared.read = heard, read
		shared.done.Store(round + 1)
	}
	return nil
})

func receive(w *graph.Watcher, how string, round int64) (heard, read int64, err error) {
	var event graph.Event
	if how == "polling" {
		for ok := false; !ok && err == nil; {
			event, ok, err = w.Poll()
		}
	} else {
		event, err = w.Next(context.Background())
	}
	if heard = lww.Now(); err != nil {
		return 0, 0, err
	}
	var right bool
	if strings.HasSuffix(how, "image") {
		var frame *graph.Pinned[byte]
		if frame, err = graph.Pin(image, event.Node); err == nil {
			defer frame.Release()
			right = frame.Data[imageBytes-1] == byte(round)
		}
	} else {
		var v uint32
		v, err = count.Get(event.Node)
		right = v == uint32(round)
	}
	if read = lww.Now(); err == nil && !right {
		err = errors.New("the value is not the one that was written")
	}
	return heard, read, err
}

// BenchmarkLatency times a write from just before the call to the moment when another process has the event,
// and to the moment when it has also read the value.
func BenchmarkLatency(b *testing.B) {
	for _, how := range []string{"polling", "sleeping", "sleeping-image"} {
		b.Run(how, func(b *testing.B) {
			w := newWorld(b, referenceNodes)
			for b.Loop() {
				measureLatency(b, w, how)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func measureLatency(b *testing.B, w *world, how string) {
	rounds, pause := int64(8000), 200*time.Microsecond // long enough for the receiver to be asleep
	if how == "polling" {
		rounds, pause = 200_000, 3*time.Microsecond
	}
	_ = os.Remove(filepath.Join(w.settings.Dir, "board"))
	shared, err := openBoard(w.settings.Dir)
	must(b, err)
	child := proctest.Start(b, receiver, w.settings.Dir, how, strconv.FormatInt(rounds, 10))
	child.Read()
	await := func(counter *atomic.Int64, round int64) {
		for start := lww.Now(); counter.Load() <= round; {
			if lww.Now()-start > int64(10*time.Second) {
				b.Fatal("the receiver has stopped")
			}
		}
	}
	var bare, heard, read []int64
	for round := range rounds {
		var frame *graph.Loan[byte]
		if strings.HasSuffix(how, "image") {
			// The bare rounds fill an image too, so that both find the caches alike.
			frame, err = graph.Borrow(w.Graph, image, imageBytes)
			must(b, err)
			clear(frame.Data)
			frame.Data[imageBytes-1] = byte(round)
		}
		node := w.node()
		await(&shared.ready, round)
		for start := lww.Now(); lww.Now()-start < int64(pause); {
		}
		start := lww.Now()
		switch {
		case isBare(round):
			if shared.signal.Store(uint32(round + 1)); how != "polling" {
				_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.signal)), 1, 1)
			}
		case frame != nil:
			err = frame.Publish(w.nodes[0])
		default:
			err = count.Set(node, uint32(round))
		}
		must(b, err)
		if await(&shared.done, round); frame != nil {
			frame.Release()
		}
		if isBare(round) {
			bare = append(bare, shared.heard-start)
		} else {
			heard, read = append(heard, shared.heard-start), append(read, shared.read-start)
		}
	}
	child.Finish()
	median := func(samples []int64) float64 {
		slices.Sort(samples)
		return float64(samples[len(samples)/2])
	}
	b.ReportMetric(median(bare), "bare-p50-ns")
	b.ReportMetric(median(heard), "event-p50-ns")
	b.ReportMetric(median(heard)/median(bare), "event/bare")
	b.ReportMetric(median(read)/median(bare), "value/bare")
}
