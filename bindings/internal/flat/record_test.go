package flat

import (
	"bytes"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/graph"
	"github.com/shmgraph/shmgraph/internal/graphtest"
	"github.com/shmgraph/shmgraph/shm"
)

func sampleRecord(t testing.TB) []byte {
	g := Wrap(graphtest.Open(t))
	n, err := g.InsertNode("cup", "object", graph.NewAttr("n", graph.ValueOf(int32(1))),
		graph.NewAttr("text", graph.ValueOf("hello")), graph.NewAttr("where", graph.ValueOf([3]float32{1, 2, 3})))
	require.NoError(t, err)
	var w Writer
	require.NoError(t, w.PutNode(g, n, &Style{Fields: true}))
	return w.Data
}

// useIfAccepted reads all of a record that passes Check, none of which may lie outside its bytes.
func useIfAccepted(t *testing.T, given []byte) (accepted bool) {
	if len(given) < RecordSize {
		return false
	}
	data := shm.WordBytes(make([]uint64, len(given)/8+1))[:len(given)]
	copy(data, given)
	r := (*Record)(unsafe.Pointer(&data[0]))
	if r.Size = uint32(len(data)); r.Check() != nil {
		return false
	}
	inside := func(start *byte, size int) {
		offset := uintptr(unsafe.Pointer(start)) - uintptr(unsafe.Pointer(r))
		require.True(t, size == 0 || offset < uintptr(len(data)) && size <= len(data)-int(offset))
	}
	inside(unsafe.StringData(r.Name()), len(r.Name()))
	inside((*byte)(unsafe.Pointer(unsafe.SliceData(r.Fields()))), len(r.Fields())*FieldSize)
	for i := range r.Fields() {
		if f := &r.Fields()[i]; f.Place == Here {
			a := f.Attr()
			inside(unsafe.SliceData(a.Data), len(a.Data))
			require.Equal(t, f.Type, a.ToGraph().Value().Type())
		}
	}
	return true
}

func TestARecordWithAnyByteDamagedIsRefusedOrHarmless(t *testing.T) {
	sample := sampleRecord(t)
	require.True(t, useIfAccepted(t, sample))
	for at := range sample {
		for _, damage := range []byte{0, 1, 3, 13, 0x7f, 0xff} {
			damaged := bytes.Clone(sample)
			damaged[at] = damage
			useIfAccepted(t, damaged)
		}
	}
}

func FuzzRecordCheck(f *testing.F) {
	f.Add(sampleRecord(f))
	f.Fuzz(func(t *testing.T, data []byte) { useIfAccepted(t, data) })
}

func TestAWriterThatCannotGrowGivesUpItsHolds(t *testing.T) {
	hold := HoldCopy([]byte{1})
	w := Writer{Data: make([]byte, 0, 256), Grow: func([]byte, int) []byte { return nil }}
	w.PutHold(w.Begin(nil, 1), 0, hold)
	defer func() {
		overflow, _ := recover().(Overflow)
		require.ErrorIs(t, overflow.Err, graph.ErrFull)
		w.Undo(Mark{})
		require.ErrorIs(t, RetainHold(hold), graph.ErrInvalid)
	}()
	w.Append(make([]byte, 1000))
}
