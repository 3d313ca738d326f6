package protocol

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shmgraph/shmgraph/replica/internal/bus"
)

var hello = Hello{Host: "gpu", Site: 0x0102, Run: 4, Stay: bus.Nonce{7}, Hub: true}

// version1 pins the encoding. A change to it needs a new Version.
var version1 = []struct {
	message Message
	hex     string
}{
	{hello, "01" + "01" + "03677075" + "0201000000000000" + "0400000000000000" + "07000000000000000000000000000000" + "0100"},
	{Open{hello, Large, bus.Nonce{9}},
		"02" + "010367707502010000000000000400000000000000070000000000000000000000000000000100" + "01" + "09000000000000000000000000000000"},
	{Welcome{[]byte{5}, 3, 300}, "03" + "0105" + "0300000000000000" + "ac02"},
	{Piece{Batch: 3, Sizes: []int{1, 200}, Urgent: true, Data: []byte("x")}, "04" + "0300000000000000" + "00" + "0201c801" + "0001" + "78"},
	{Ack{129}, "05" + "8101"},
	{Refusal{"no", []string{"k"}}, "06" + "026e6f" + "01016b"},
	{Ask{[]string{"", "0f"}, []string{"k"}}, "07" + "02" + "00" + "023066" + "01016b"},
	{Answer{[]Subtree{{true, [][16]byte{{1}}}}}, "08" + "01" + "0101" + "01000000000000000000000000000000"},
}

func TestTheEncodingIsThatOfVersion1(t *testing.T) {
	for _, c := range version1 {
		data := c.message.Append(nil)
		assert.Equal(t, c.hex, hex.EncodeToString(data))
		decoded, err := Decode(data)
		require.NoError(t, err)
		assert.Equal(t, c.message, decoded)
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	_, err := Decode([]byte("\x01\x02\x03gpu and what that version adds"))
	assert.Equal(t, VersionError{"gpu", 2}, err)
}

func TestImpossibleMessagesAreRefused(t *testing.T) {
	for _, message := range []Message{
		Open{Lane: Lanes},
		Piece{},
		Piece{Offset: 1, Sizes: []int{1}},
		Piece{Sizes: []int{MaxBatchBytes, 1}},
		Ask{Branches: []string{"0g0"}},
		Answer{[]Subtree{{Digests: make([][16]byte, Radix-1)}}},
	} {
		_, err := Decode(message.Append(nil))
		assert.Error(t, err, "%#v", message)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range version1 {
		f.Add(c.message.Append(nil))
	}
	f.Add(Answer{[]Subtree{{Digests: make([][16]byte, Radix)}}}.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := Decode(data)
		if err != nil {
			return
		}
		encoded := message.Append(nil)
		require.LessOrEqual(t, len(encoded), len(data))
		again, err := Decode(encoded)
		require.NoError(t, err)
		require.Equal(t, message, again)
	})
}
