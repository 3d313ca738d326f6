package peers

/*
#cgo CFLAGS: -O2 -Wall -isystem /usr/include/iceoryx/v2.0.3
#cgo LDFLAGS: -llmdb -lhiredis -liceoryx_binding_c
#include <stdlib.h>
#include "peers.h"
*/
import "C"

import (
	"errors"
	"path/filepath"

	"github.com/shmgraph/shmgraph/bench/internal/delivery"
	"github.com/shmgraph/shmgraph/bench/internal/reference"
)

func check(failure *C.char) error {
	if failure == nil {
		return nil
	}
	return errors.New(C.GoString(failure))
}

func cString(s string) *C.char {
	chars := make([]C.char, len(s)+1)
	for i := range len(s) {
		chars[i] = C.char(s[i])
	}
	return &chars[0]
}

func lmdbOpen(dir string) error { return check(C.lmdb_open(cString(dir))) }
func lmdbWrite(n int) error     { return check(C.lmdb_write(C.int(n))) }
func lmdbRead(n int) error      { return check(C.lmdb_read(C.int(n))) }
func lmdbClose()                { C.lmdb_close() }

func redisSocket(dir string) string   { return filepath.Join(dir, "redis") }
func redisOpen(dir string) error      { return check(C.redis_open(cString(redisSocket(dir)))) }
func redisFill() error                { return check(C.redis_fill()) }
func redisWrite(n int) error          { return check(C.redis_write(C.int(n))) }
func redisWritePipelined(n int) error { return check(C.redis_write_pipelined(C.int(n))) }
func redisRead(n int) error           { return check(C.redis_read(C.int(n))) }
func redisClose()                     { C.redis_close() }

// The C functions leave their times here, which spares an allocation for each message.
var (
	sent    C.int64_t
	arrived C.struct_arrival
)

func arrival() delivery.Arrival {
	return delivery.Arrival{Heard: int64(arrived.at), Read: int64(arrived.at), Value: uint32(arrived.value)}
}

var redis = delivery.Register("redis", delivery.Route{
	Sender: func(dir string, _ delivery.Mode) (delivery.Sender, error) {
		return delivery.Sender{Send: func(round uint32) (int64, error) {
			err := check(C.redis_publish(C.uint32_t(round), &sent))
			return int64(sent), err
		}}, redisOpen(dir)
	},
	Receiver: func(dir string, _ delivery.Mode) (delivery.Receiver, error) {
		if err := redisOpen(dir); err != nil {
			return nil, err
		}
		return func(uint32) (delivery.Arrival, error) {
			err := check(C.redis_receive(&arrived))
			return arrival(), err
		}, check(C.redis_subscribe())
	},
})

func imageBytes(mode delivery.Mode) C.uint32_t {
	if mode == delivery.SleepingImage {
		return reference.ImageBytes
	}
	return 0
}

var iceoryx = delivery.Register("iceoryx", delivery.Route{
	Sender: func(_ string, mode delivery.Mode) (delivery.Sender, error) {
		sender := delivery.Sender{Send: func(round uint32) (int64, error) {
			err := check(C.iceoryx_publish(C.uint32_t(round), &sent))
			return int64(sent), err
		}}
		if mode == delivery.SleepingImage {
			sender.Prepare = func(round uint32) error { return check(C.iceoryx_fill_image(C.uint32_t(round))) }
		}
		return sender, check(C.iceoryx_offer(imageBytes(mode)))
	},
	Receiver: func(_ string, mode delivery.Mode) (delivery.Receiver, error) {
		return func(uint32) (delivery.Arrival, error) {
			C.iceoryx_receive(&arrived)
			return arrival(), nil
		}, check(C.iceoryx_subscribe(imageBytes(mode), mode != delivery.Polling))
	},
	// A process signs off from RouDi in a static destructor, which Go's exit does not run.
	Exit: func() { C.exit(0) },
})
