package shm

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// A change to any of these needs a new FormatVersion and a migration.
func TestTheLayoutIsThatOfTheStoredFormats(t *testing.T) {
	var all tables
	require.Equal(t, map[string]uintptr{
		"identity": 112, "health": 128, "epoch": 192, "agents": 32 << 10, "lanes": 896 << 10, "tables": 1296 << 10,
		"lane": 128, "lane owner": 64, "bell": 64, "slot": 64, "page entry": 16, "record header": 24, "classes": 57,
	}, map[string]uintptr{
		"identity": unsafe.Sizeof(all.identity), "health": unsafe.Offsetof(all.health), "epoch": unsafe.Offsetof(all.epoch),
		"agents": unsafe.Offsetof(all.agents), "lanes": unsafe.Offsetof(all.lanes), "tables": unsafe.Sizeof(all),
		"lane": unsafe.Sizeof(sharedLane{}), "lane owner": unsafe.Offsetof(all.lanes[0].owner), "bell": unsafe.Sizeof(bellSlot{}),
		"slot": unsafe.Sizeof(slot{}), "page entry": unsafe.Sizeof(pageEntry{}), "record header": unsafe.Sizeof(recordHeader{}),
		"classes": classCount,
	})
	require.Zero(t, unsafe.Offsetof(all.lanes)%pageBytes, "detaching unmaps from the lanes on")
}

func TestEachSizeGetsTheSmallestClassThatHoldsIt(t *testing.T) {
	for words := uint32(headerWords); words <= maxClassWords; words++ {
		class := classOf(uint64(words))
		require.True(t, classWords[class-1] < words && words <= classWords[class], "%d words", words)
		require.Zero(t, classWords[class]%2, "blocks start at multiples of 16 bytes")
	}
}
