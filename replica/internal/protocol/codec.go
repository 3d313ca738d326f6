package protocol

import (
	"fmt"
	"strings"

	"github.com/shmgraph/shmgraph/internal/wire"
	"github.com/shmgraph/shmgraph/mvreg"
)

// Message is one of this package's messages. Its encoding starts with a byte for its kind.
type Message interface {
	// Append adds the encoding to buf.
	Append(buf []byte) []byte
}

const (
	kindHello byte = iota + 1
	kindOpen
	kindWelcome
	kindPiece
	kindAck
	kindRefusal
	kindAsk
	kindAnswer
)

// VersionError is the result of decoding the Hello of a host that speaks another version.
type VersionError struct {
	Host    string
	Version uint64
}

func (e VersionError) Error() string {
	return fmt.Sprintf("it speaks version %d of the protocol, and this host version %d", e.Version, Version)
}

// Decode reads one message, whose byte slices then point into data.
func Decode(data []byte) (Message, error) {
	r := wire.NewReader(data)
	var message Message
	var err error
	switch byte(r.UpTo(int(kindAnswer))) {
	case kindHello:
		message, err = readHello(&r)
	case kindOpen:
		message, err = readOpen(&r)
	case kindWelcome:
		message = Welcome{Position: r.Bytes(), HeldBatch: r.Word(), HeldBytes: r.UpTo(MaxBatchBytes)}
	case kindPiece:
		message = readPiece(&r)
	case kindAck:
		message = Ack{r.Number()}
	case kindRefusal:
		message = Refusal{Reason: string(r.Bytes()), Rows: readStrings(&r)}
	case kindAsk:
		message = readAsk(&r)
	case kindAnswer:
		message = readAnswer(&r)
	default:
		r.Fail()
	}
	if err == nil {
		err = r.End()
	}
	if err != nil {
		return nil, err
	}
	return message, nil
}

// Append implements Message.
func (h Hello) Append(buf []byte) []byte { return h.appendFields(append(buf, kindHello)) }

func (h Hello) appendFields(buf []byte) []byte {
	buf = wire.AppendBytes(wire.AppendNumber(buf, Version), h.Host)
	buf = append(wire.AppendWord(wire.AppendWord(buf, h.Site), h.Run), h.Stay[:]...)
	return appendFlag(appendFlag(buf, h.Hub), h.Leaving)
}

func readHello(r *wire.Reader) (h Hello, err error) {
	version := r.Number()
	h.Host = string(r.Take(r.UpTo(MaxHost)))
	if r.Err() == nil && version != Version {
		return h, VersionError{h.Host, version}
	}
	h.Site, h.Run = mvreg.SiteID(r.Word()), r.Word()
	copy(h.Stay[:], r.Take(len(h.Stay)))
	h.Hub, h.Leaving = readFlag(r), readFlag(r)
	return h, nil
}

// Append implements Message.
func (o Open) Append(buf []byte) []byte {
	buf = o.From.appendFields(append(buf, kindOpen))
	return append(wire.AppendNumber(buf, o.Lane), o.Pipe[:]...)
}

func readOpen(r *wire.Reader) (o Open, err error) {
	o.From, err = readHello(r)
	o.Lane = Lane(r.UpTo(int(Lanes) - 1))
	copy(o.Pipe[:], r.Take(len(o.Pipe)))
	return o, err
}

// Append implements Message.
func (w Welcome) Append(buf []byte) []byte {
	buf = wire.AppendBytes(append(buf, kindWelcome), w.Position)
	return wire.AppendNumber(wire.AppendWord(buf, w.HeldBatch), w.HeldBytes)
}

// Append implements Message.
func (p Piece) Append(buf []byte) []byte {
	buf = wire.AppendNumber(wire.AppendWord(append(buf, kindPiece), p.Batch), p.Offset)
	buf = wire.AppendNumber(buf, len(p.Sizes))
	for _, size := range p.Sizes {
		buf = wire.AppendNumber(buf, size)
	}
	return append(appendFlag(appendFlag(buf, p.Heartbeat), p.Urgent), p.Data...)
}

func readPiece(r *wire.Reader) Piece {
	p := Piece{Batch: r.Word(), Offset: r.UpTo(MaxBatchBytes)}
	room := MaxBatchBytes
	for range r.Count(1) {
		size := r.UpTo(room)
		p.Sizes, room = append(p.Sizes, size), room-size
	}
	if (p.Offset == 0) != (len(p.Sizes) > 0) {
		r.Fail()
	}
	p.Heartbeat, p.Urgent = readFlag(r), readFlag(r)
	p.Data = r.Take(r.Left())
	return p
}

// Append implements Message.
func (a Ack) Append(buf []byte) []byte { return wire.AppendNumber(append(buf, kindAck), a.Pieces) }

// Append implements Message.
func (r Refusal) Append(buf []byte) []byte {
	return appendStrings(wire.AppendBytes(append(buf, kindRefusal), r.Reason), r.Rows)
}

func (r Refusal) Error() string { return "the peer refuses: " + r.Reason }

// Append implements Message.
func (a Ask) Append(buf []byte) []byte {
	return appendStrings(appendStrings(append(buf, kindAsk), a.Branches), a.Rows)
}

func readAsk(r *wire.Reader) Ask {
	a := Ask{Branches: readStrings(r), Rows: readStrings(r)}
	for _, branch := range a.Branches {
		if len(branch) > MaxBranch || strings.Trim(branch, "0123456789abcdef") != "" {
			r.Fail()
		}
	}
	return a
}

// Append implements Message.
func (a Answer) Append(buf []byte) []byte {
	buf = wire.AppendNumber(append(buf, kindAnswer), len(a.Subtrees))
	for _, subtree := range a.Subtrees {
		buf = wire.AppendNumber(appendFlag(buf, subtree.Leaves), len(subtree.Digests))
		for _, digest := range subtree.Digests {
			buf = append(buf, digest[:]...)
		}
	}
	return buf
}

func readAnswer(r *wire.Reader) (a Answer) {
	for range r.Count(2) {
		subtree := Subtree{Leaves: readFlag(r)}
		for range r.Count(16) {
			var digest [16]byte
			copy(digest[:], r.Take(len(digest)))
			subtree.Digests = append(subtree.Digests, digest)
		}
		if !subtree.Leaves && len(subtree.Digests) != Radix {
			r.Fail()
			break
		}
		a.Subtrees = append(a.Subtrees, subtree)
	}
	return a
}

func appendFlag(buf []byte, flag bool) []byte {
	if flag {
		return append(buf, 1)
	}
	return append(buf, 0)
}

func readFlag(r *wire.Reader) bool { return r.UpTo(1) == 1 }

func appendStrings(buf []byte, list []string) []byte {
	buf = wire.AppendNumber(buf, len(list))
	for _, s := range list {
		buf = wire.AppendBytes(buf, s)
	}
	return buf
}

func readStrings(r *wire.Reader) (list []string) {
	for range r.Count(1) {
		list = append(list, string(r.Bytes()))
	}
	return list
}
