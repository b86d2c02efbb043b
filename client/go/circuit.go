// Package millrace makes gnark's Groth16 proofs on a Millrace cluster, which keeps the proving key loaded.
//
// It does not import gnark, and so works with the version that the program already has.
package millrace

/*
#cgo LDFLAGS: -lmillrace
#include <millrace/millrace.h>
#include <stdlib.h>

// Go may not pass a struct that points to its own memory.
static millrace_status add_with_vkey(millrace_cluster* cluster, const char* name, const char* key_path,
                                     const char* vkey_path, millrace_circuit** circuit) {
    const millrace_input key = {.name = key_path}, vkey = {.name = vkey_path};
    const millrace_circuit_options options = {.size = sizeof(options), .vkey = &vkey};
    return millrace_add_circuit(cluster, name, &key, &options, MILLRACE_FOREVER, circuit);
}
*/
import "C"

import (
	"fmt"
	"sync"
	"unsafe"
)

// Hash says how a circuit's commitments are hashed. It must be what the verifier uses.
type Hash int

const (
	// DefaultHash is what groth16.Verify uses unless it is told otherwise.
	DefaultHash Hash = C.MILLRACE_HASH_DEFAULT
	// SolidityHash is Keccak-256, as with solidity.WithProverTargetSolidityVerifier.
	SolidityHash Hash = C.MILLRACE_HASH_SOLIDITY
)

// Circuit is a proving key on a cluster. Any number of goroutines may prove with it at once.
type Circuit struct {
	// Hash must be set before the first proof.
	Hash Hash

	// inUse is read-locked by each proof.
	inUse  sync.RWMutex
	handle *C.millrace_circuit
	info   C.millrace_circuit_info
	// blinding is r and s, for tests that compare proofs. Otherwise the cluster draws them.
	blinding *[2 * scalarBytes]byte
}

// Open finds a circuit that `millrace circuit add` has given to the running cluster.
func Open(name string) (*Circuit, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return connect(0, func(cluster *C.millrace_cluster, circuit **C.millrace_circuit) C.millrace_status {
		return C.millrace_open_circuit(cluster, text, circuit)
	})
}

// Load adds the two key files to the running cluster under that name, which takes an administrator's rights. If no
// cluster is running, it starts one that lasts until Close.
func Load(name, provingKey, verifyingKey string) (*Circuit, error) {
	var texts [3]*C.char
	for i, text := range []string{name, provingKey, verifyingKey} {
		texts[i] = C.CString(text)
		defer C.free(unsafe.Pointer(texts[i]))
	}
	return connect(1, func(cluster *C.millrace_cluster, circuit **C.millrace_circuit) C.millrace_status {
		return C.add_with_vkey(cluster, texts[0], texts[1], texts[2], circuit)
	})
}

func connect(allowPrivate C.int64_t, find func(*C.millrace_cluster, **C.millrace_circuit) C.millrace_status) (*Circuit, error) {
	options := C.millrace_connect_options{size: C.sizeof_millrace_connect_options, allow_private: allowPrivate}
	var cluster *C.millrace_cluster
	if err := call(func() C.millrace_status { return C.millrace_connect(&options, &cluster) }); err != nil {
		return nil, err
	}
	defer C.millrace_cluster_free(cluster)

	var handle *C.millrace_circuit
	if err := call(func() C.millrace_status { return find(cluster, &handle) }); err != nil {
		return nil, err
	}
	info := C.millrace_circuit_info{size: C.sizeof_millrace_circuit_info}
	err := call(func() C.millrace_status { return C.millrace_describe_circuit(handle, &info) })
	if err == nil && info.key_format != C.MILLRACE_KEY_GNARK && info.key_format != C.MILLRACE_KEY_GNARK_08 {
		err = fmt.Errorf("%w: the key of circuit %q is not gnark's", ErrInvalid, C.GoString(info.name))
	}
	if err != nil {
		C.millrace_circuit_free(handle)
		return nil, err
	}
	return &Circuit{handle: handle, info: info}, nil
}

// Close frees the circuit once no proof is under way. A running cluster keeps the key.
func (c *Circuit) Close() {
	c.inUse.Lock()
	defer c.inUse.Unlock()
	C.millrace_circuit_free(c.handle)
	c.handle = nil
}
