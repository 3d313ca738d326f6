// Package delivery times a message from one process to another, over several routes between the same two
// processes. The routes take turns in short blocks, so that all meet the same drift and placement of cores.
package delivery

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/bench/internal/reference"
	"github.com/shmgraph/shmgraph/internal/proctest"
	"github.com/shmgraph/shmgraph/lww"
)

// Mode says how the receiver waits, and for what.
type Mode string

const (
	Polling  Mode = "Polling"
	Sleeping Mode = "Sleeping"
	// SleepingImage passes a 640x480x3 image that was filled in place, off the clock.
	SleepingImage Mode = "SleepingImage"
)

// Modes lists them all.
var Modes = []Mode{Polling, Sleeping, SleepingImage}

// Sender is the sending end of a route. Its message is the round, or an image whose last byte is that.
type Sender struct {
	// Prepare, if there is one, does what is not timed.
	Prepare func(round uint32) error
	// Send returns the time just before it sent.
	Send func(round uint32) (int64, error)
}

// Arrival is a message, with the times at which the receiver knew of it and had it in hand, or 0 for
// one that was not taken.
type Arrival struct {
	Heard, Read int64
	Value       uint32
}

// Receiver waits for a round's message.
type Receiver func(round uint32) (Arrival, error)

// Route opens the ends of one way to pass a message, given the directory of a World. The receiver's is opened first.
type Route struct {
	Sender   func(dir string, mode Mode) (Sender, error)
	Receiver func(dir string, mode Mode) (Receiver, error)
	// Exit, if there is one, ends the process of either end.
	Exit func()
}

var routes = map[string]Route{}

// Register names a route, and returns the name. Call it in a package-level declaration.
func Register(name string, route Route) string {
	routes[name] = route
	return name
}

// Medians are nanoseconds from just before the send.
type Medians struct{ Heard, Read float64 }

// Measure is a benchmark's loop. It returns the medians of each route, by name.
func Measure(b *testing.B, w *reference.World, mode Mode, names ...string) map[string]Medians {
	require.NoError(b, os.WriteFile(filepath.Join(w.Settings.Dir, boardFile), make([]byte, boardBytes), 0o600))
	args := slices.Concat([]string{w.Settings.Dir, string(mode)}, names)
	receiver := proctest.Start(b, receiverRole, args...)
	receiver.Read()
	sender := proctest.Start(b, senderRole, args...)
	sender.Read()
	for b.Loop() {
		sender.Send("more")
		sender.Read()
	}
	sender.Send("end")
	all := map[string]Medians{}
	for _, name := range names {
		var m Medians
		_, err := fmt.Sscan(sender.Read(), &m.Heard, &m.Read)
		require.NoError(b, err)
		all[name] = m
	}
	sender.Finish()
	receiver.Finish()
	b.ReportMetric(0, "ns/op")
	return all
}

// block is how many rounds a route has in a row.
const block = 50

var receiverRole = proctest.Register("receiver", func(args []string) error {
	dir, mode, names := args[0], Mode(args[1]), args[2:]
	shared, err := openBoard(dir)
	receivers := make([]Receiver, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		receivers[i], err = routes[names[i]].Receiver(dir, mode)
	}
	if err != nil {
		return err
	}
	proctest.Say("ready")
	for round := uint32(1); !shared.last.Load(); round++ {
		shared.ready.Store(round)
		arrival, err := receivers[int(round/block)%len(names)](round)
		if err != nil {
			return err
		}
		if arrival.Value != round && (mode != SleepingImage || arrival.Value != round%256) {
			return fmt.Errorf("round %d brought %d", round, arrival.Value)
		}
		shared.arrival = arrival
		shared.done.Store(round)
	}
	exit(names)
	return nil
})

func exit(names []string) {
	for _, name := range names {
		if exit := routes[name].Exit; exit != nil {
			exit()
		}
	}
}

// sending is the state of the sending process.
type sending struct {
	shared      *board
	pause       time.Duration
	senders     []Sender
	round       uint32
	heard, read [][]int64
}

var senderRole = proctest.Register("sender", func(args []string) (err error) {
	dir, mode, names := args[0], Mode(args[1]), args[2:]
	s := sending{senders: make([]Sender, len(names)), heard: make([][]int64, len(names)), read: make([][]int64, len(names))}
	if s.pause = 200 * time.Microsecond; mode == Polling { // long enough for the receiver to be asleep, or spinning
		s.pause = 3 * time.Microsecond
	}
	s.shared, err = openBoard(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		s.senders[i], err = routes[names[i]].Sender(dir, mode)
	}
	if err != nil {
		return err
	}
	proctest.Say("ready")
	for line, _ := proctest.Hear(); line == "more"; line, _ = proctest.Hear() {
		for end := lww.Now() + int64(50*time.Millisecond); lww.Now() < end || int(s.round) < block*len(names); {
			if err := s.send(false); err != nil {
				return err
			}
		}
		proctest.Say("done")
	}
	for i := range names {
		proctest.Say(reference.Quantile(s.heard[i], 0.5), reference.Quantile(s.read[i], 0.5))
	}
	if err = s.send(true); err == nil {
		exit(names)
	}
	return err
})

func (s *sending) send(last bool) error {
	s.round++
	route := int(s.round/block) % len(s.senders)
	sender := s.senders[route]
	if sender.Prepare != nil {
		if err := sender.Prepare(s.round); err != nil {
			return err
		}
	}
	if !await(&s.shared.ready, s.round) {
		return errStopped
	}
	if last {
		s.shared.last.Store(true)
	}
	for end := lww.Now() + int64(s.pause); lww.Now() < end; {
	}
	start, err := sender.Send(s.round)
	if err != nil {
		return err
	}
	if !await(&s.shared.done, s.round) {
		return errStopped
	}
	if at := s.shared.arrival.Heard; at != 0 {
		s.heard[route] = append(s.heard[route], at-start)
	}
	if at := s.shared.arrival.Read; at != 0 {
		s.read[route] = append(s.read[route], at-start)
	}
	return nil
}

var errStopped = errors.New("the receiver has stopped")
