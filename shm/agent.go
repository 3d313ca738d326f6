package shm

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// Holder names one life of one agent id: incarnation (18 bits), id (12 bits). Zero is nobody.
//
// An agent is alive while it holds the open-file-description lock on the byte of the segment file that has
// its id. The kernel drops that lock at death and at no other time: not under SIGSTOP, and not because of a
// PID namespace. The agent table only caches the answer: each word is a Holder, plus slotLive until the agent
// has left or been found dead, and then plus slotUntold until the counters say so too.
type Holder uint32

const (
	holderMask = 1<<30 - 1
	slotLive   = 1 << 32
	slotUntold = 1 << 33

	// Automatic ids come from the top half first, because people pick small ones.
	firstAutomaticID = (MaxAgentID + 1) / 2
)

// ID returns the agent id.
func (h Holder) ID() uint32 { return uint32(h) & MaxAgentID }

// agentInfo is written only by whoever holds the id's lock, while the slot is not live.
type agentInfo struct {
	pid   int64
	since int64
	name  [MaxAgentName]byte
}

// MaxAgentName is the most bytes in an agent's name.
const MaxAgentName = 112

// Agent describes an attached agent.
type Agent struct {
	Holder Holder
	Name   string
	PID    int
	Since  int64
}

var errEnded = errors.New("the transient segment has ended")

// Alive reports whether h is attached, or has died so lately that nobody has noticed.
func (s *Segment) Alive(h Holder) bool { return s.agents[h.ID()].Load() == uint64(h)|slotLive }

// Members returns a number that changes whenever an agent joins or leaves.
func (s *Segment) Members() uint64 { return s.members.Load() }

func (s *Segment) join(id uint32, name string) error {
	if s.Transient() && s.endIfAbandoned() {
		return errEnded
	}
	id, err := s.lockID(id)
	if err != nil {
		return err
	}
	failpoint.At("join/locked")
	slot := &s.agents[id]
	before := slot.Load()
	s.bury(slot, before)
	info := agentInfo{pid: int64(os.Getpid()), since: Now()}
	copy(info.name[:], name)
	s.agentInfo[id] = info
	s.self = Holder((uint32(before)>>agentBits+1)<<agentBits|id) & holderMask
	slot.Store(uint64(s.self) | slotLive) // Pair 1
	failpoint.At("join/slot-live")
	if members := s.members.Add(1); s.Transient() && members&membersEnded != 0 {
		return errEnded
	}
	failpoint.At("join/counted")
	s.wakeForMembers()
	return nil
}

func (s *Segment) lockID(id uint32) (uint32, error) {
	if id != 0 {
		err := setLock(s.lock, unix.F_WRLCK, int64(id), 1)
		if errors.Is(err, unix.EAGAIN) {
			err = fmt.Errorf("agent id %d is %w", id, ErrInUse)
		}
		return id, err
	}
	// Ids are handed out in turn, so that a stamp's author stays unambiguous for as long as can be.
	turn := uint32(s.nextAgent.Add(1) - 1)
	for i := range uint32(MaxAgentID) {
		if id = MaxAgentID - i; i < firstAutomaticID {
			id = firstAutomaticID + (turn+i)%firstAutomaticID
		}
		if err := setLock(s.lock, unix.F_WRLCK, int64(id), 1); !errors.Is(err, unix.EAGAIN) {
			return id, err
		}
	}
	return 0, fmt.Errorf("%w: %d agents are attached", ErrLimit, MaxAgentID)
}

func (s *Segment) leave() {
	slot := &s.agents[s.self.ID()]
	slot.Store(uint64(s.self) | slotUntold)
	failpoint.At("close/slot-left")
	s.tellDeparture(slot, uint64(s.self))
}

// bury records the end of the agent whose slot held this word, unless that has been done. The caller knows that
// it has ended. Whoever stops half way leaves the slot untold, and the next patrol does the rest.
func (s *Segment) bury(slot *atomic.Uint64, word uint64) {
	gone := word & holderMask
	if word&slotLive != 0 && slot.CompareAndSwap(word, gone|slotUntold) {
		failpoint.At("patrol/buried")
	}
	if slot.Load() == gone|slotUntold {
		s.deaths.Add(1)
		s.tellDeparture(slot, gone)
	}
}

func (s *Segment) tellDeparture(slot *atomic.Uint64, gone uint64) {
	s.members.Add(1)
	s.wakeForMembers()
	slot.CompareAndSwap(gone|slotUntold, gone)
}

// Patrol asks the kernel about every agent that seems alive, and records the deaths.
func (s *Segment) Patrol() {
	for id := range s.agents {
		slot := &s.agents[id]
		// Its own lock looks free to an agent.
		word := slot.Load()
		if word&slotUntold != 0 || word&slotLive != 0 && uint32(id) != s.self.ID() && !isLocked(s.lock, int64(id)) {
			s.bury(slot, word)
		}
	}
}

// endIfAbandoned ends a transient segment that has no agent, and reports whether it has ended.
// A joiner goes live before it counts itself: either it is seen here, or the CAS fails, or it sees the end.
func (s *Segment) endIfAbandoned() bool {
	for {
		members := s.members.Load()
		if members&membersEnded != 0 {
			return true
		}
		for id := range s.agents {
			if s.agents[id].Load()&slotLive != 0 && isLocked(s.lock, int64(id)) {
				return false
			}
		}
		failpoint.At("transient/found-abandoned")
		s.members.CompareAndSwap(members, members|membersEnded)
		failpoint.At("transient/ended")
	}
}

// Agents lists the agents that are alive, by id.
func (s *Segment) Agents() []Agent {
	var agents []Agent
	for id := range s.agents {
		word := s.agents[id].Load() // Pair 1
		if word&slotLive == 0 {
			continue
		}
		info := s.agentInfo[id]
		if (Seen{&s.agents[id], word}).Unchanged() {
			name, _, _ := bytes.Cut(info.name[:], []byte{0})
			agents = append(agents, Agent{Holder(word & holderMask), string(name), int(info.pid), info.since})
		}
	}
	return agents
}

// takeOver makes this agent the owner of a table entry that has no living owner.
func (s *Segment) takeOver(owner *atomic.Uint64) bool {
	h := owner.Load()
	return (h == 0 || !s.Alive(Holder(h))) && owner.CompareAndSwap(h, uint64(s.self))
}

// takeSlot finds the first entry of a table that take can get, if need be from an agent that has just died.
func (s *Segment) takeSlot(what string, size int, mark *atomic.Uint64, take func(i int) bool) (int, error) {
	for range 2 {
		for i := range size {
			raise(mark, uint64(i+1))
			if take(i) {
				return i, nil
			}
		}
		s.Patrol()
	}
	return 0, fmt.Errorf("%w: the graph's agents have %d %s", ErrLimit, size, what)
}

func setLock(file *os.File, kind int16, start, length int64) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: start, Len: length})
}

// isLocked reports whether another descriptor locks the byte. In doubt it says yes: nobody dies of an error.
func isLocked(file *os.File, at int64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
}

func countAgents(file *os.File) (n int) {
	for id := range int64(MaxAgentID) {
		if isLocked(file, id+1) {
			n++
		}
	}
	return n
}
