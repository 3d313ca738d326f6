package protocol

import (
	"context"
	"fmt"
	"time"
)

// Receiver is the receiving half of a bus.Pipe.
type Receiver interface {
	Receive(ctx context.Context, deadline <-chan time.Time) ([]byte, error)
}

// Expect waits for the next message, which must be an M. A Refusal is returned as the error.
func Expect[M Message](ctx context.Context, pipe Receiver, deadline <-chan time.Time) (wanted M, err error) {
	data, err := pipe.Receive(ctx, deadline)
	if err != nil {
		return wanted, err
	}
	message, err := Decode(data)
	if err != nil {
		return wanted, err
	}
	switch message := message.(type) {
	case Refusal:
		return wanted, message
	case M:
		return message, nil
	}
	return wanted, fmt.Errorf("the peer sent %T in place of %T", message, wanted)
}
