//go:build cshared

// Command c is libshmgraph.so, whose contract is in the headers under include. See the Makefile for how to build it.
//
// Each public function is in entry.c, which refuses a forked child and then calls the Go function of the same name.
// Addresses are stored in C's memory as integers: a write barrier must never see the garbage that they replace.
package main

// #cgo CFLAGS: -I${SRCDIR}/include -D_GNU_SOURCE -Wall
// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/shmgraph/shmgraph/bindings/internal/flat"
)

func main() {}

// Each of these fails to compile if the two layouts differ.
var (
	_ [flat.RecordSize]byte = [C.sizeof_shmgraph_record]byte{}
	_ [flat.FieldSize]byte  = [C.sizeof_shmgraph_field]byte{}

	_ [unsafe.Offsetof(flat.Record{}.Object)]byte = [unsafe.Offsetof(C.shmgraph_record{}.object)]byte{}
	_ [unsafe.Offsetof(flat.Record{}.Flags)]byte  = [unsafe.Offsetof(C.shmgraph_record{}.flags)]byte{}
	_ [unsafe.Offsetof(flat.Field{}.Author)]byte  = [unsafe.Offsetof(C.shmgraph_field{}.author)]byte{}
)

//export go_ping
func go_ping() status { return C.SHMGRAPH_OK }

//export go_adopt_signal_handlers
func go_adopt_signal_handlers() status {
	C.host_adopt_signal_handlers()
	return C.SHMGRAPH_OK
}

//export go_key_of
func go_key_of(text *C.char, key *C.shmgraph_key) status {
	return run(func(*call) error {
		if key == nil {
			return errNull("key")
		}
		name, err := nameOf(text)
		if err == nil {
			*key = C.shmgraph_key(name.Key)
		}
		return err
	})
}
