package graph

import (
	"sync"
	"sync/atomic"

	"github.com/shmgraph/shmgraph/internal/failpoint"
)

// workPool holds the work that is not in use. What a sync.Pool keeps is a matter of chance, and hints in a work
// change the steps that a transaction takes; so under a test's scheduler it keeps just the last.
type workPool struct {
	pool sync.Pool
	last atomic.Pointer[work]
}

func (p *workPool) Get() *work {
	if failpoint.Scheduled() {
		return p.last.Swap(nil)
	}
	w, _ := p.pool.Get().(*work)
	return w
}

func (p *workPool) Put(w *work) {
	if failpoint.Scheduled() {
		p.last.Store(w)
	} else {
		p.pool.Put(w)
	}
}
