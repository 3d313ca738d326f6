package rt

import "sync"

// cache keeps up to 4,096 values, and reuses the memory of those that it drops.
type cache[K comparable, V any] struct {
	sets [1 << setBits]cacheSet[K, V]
}

const (
	setBits = 9
	setWays = 8
)

// cacheSet holds the entries whose hashes begin alike. Its lock covers them.
type cacheSet[K comparable, V any] struct {
	sync.Mutex
	victim  uint8
	hashes  [setWays]uint32
	entries [setWays]*cacheEntry[K, V]
}

type cacheEntry[K comparable, V any] struct {
	key   K
	value V
}

// lock returns a key's entry, and the lock that the caller must release. If known is false, the entry has
// another's key and value, and the caller must replace both.
func (c *cache[K, V]) lock(hash uint64, key *K) (entry *cacheEntry[K, V], known bool, held *sync.Mutex) {
	set := &c.sets[hash>>(64-setBits)]
	set.Lock()
	short := uint32(hash >> 16)
	for i, entry := range &set.entries {
		if set.hashes[i] == short && entry != nil && entry.key == *key {
			return entry, true, &set.Mutex
		}
	}
	i := set.victim % setWays
	if set.victim++; set.entries[i] == nil {
		set.entries[i] = new(cacheEntry[K, V])
	}
	set.hashes[i] = short
	return set.entries[i], false, &set.Mutex
}

func hashPair(a, b uint64) uint64 {
	h := (a*0xff51afd7ed558ccd ^ b) * 0x9e3779b97f4a7c15
	return (h ^ h>>32) * 0xc4ceb9fe1a85ec53
}
