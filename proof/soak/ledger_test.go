package soak

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/shmgraph/shmgraph/shm"
)

// ledger is what the agents know to be true, in a mapped file of its own so that it outlives each of them
// and owes nothing to the graph. It holds the tallies, and then a row for each agent.
type ledger []uint64

type tally int

const (
	acknowledgedWrites tally = iota
	checkedReads
	lostWrites
	tornReads
	tallyCount
)

const (
	// A row says whether the agent is at work, and how many steps of each chore have been acknowledged.
	rowWords    = 16
	ledgerBytes = 8 * (int(tallyCount) + agentCount*rowWords)

	// maxComplaints is enough to show what is wrong; one fault is met by every later read.
	maxComplaints = 10
)

func openLedger(path string) (ledger, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	region, err := mmap.Map(file, mmap.RDWR, 0)
	return shm.Cast[uint64]([]byte(region)), err
}

func (l ledger) count(t tally) uint64 { return atomic.AddUint64(&l[t], 1) }
func (l ledger) total(t tally) uint64 { return atomic.LoadUint64(&l[t]) }

func (l ledger) complain(t tally, err error) {
	if l.count(t) <= maxComplaints {
		fmt.Fprintln(os.Stderr, err)
	}
}

func (l ledger) row(agent int) []uint64 { return l[int(tallyCount)+agent*rowWords:][:rowWords] }

func (l ledger) atWork(agent int) bool { return atomic.LoadUint64(&l.row(agent)[0]) != 0 }
func (l ledger) clockIn(agent int)     { atomic.StoreUint64(&l.row(agent)[0], 1) }
func (l ledger) clockOut(agent int)    { atomic.StoreUint64(&l.row(agent)[0], 0) }

func (l ledger) steps(agent, chore int) uint64 { return atomic.LoadUint64(&l.row(agent)[1+chore]) }

func (l ledger) setSteps(agent, chore int, n uint64) { atomic.StoreUint64(&l.row(agent)[1+chore], n) }
