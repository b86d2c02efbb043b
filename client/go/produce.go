package millrace

// #include <millrace/millrace.h>
// #include <stdlib.h>
import "C"

import (
	"context"
	"fmt"
	"unsafe"
)

const scalarBytes = C.MILLRACE_SCALAR_BYTES

// vector is the caller's own memory, with scalars in Montgomery form.
type vector struct {
	start  unsafe.Pointer
	length int
}

func vectorOf[E ~[4]uint64](values []E) vector {
	if len(values) == 0 {
		return vector{}
	}
	return vector{unsafe.Pointer(&values[0]), len(values)}
}

// ProveVectors proves a circuit without commitments from its wires, and its rows' values in A and in B. It returns what
// the proof's WriteRawTo would write. It is for solvers that Prove cannot call, such as that of gnark 0.8.
func ProveVectors[E ~[4]uint64](ctx context.Context, circuit *Circuit, wires, a, b []E) ([]byte, error) {
	circuit.inUse.RLock()
	defer circuit.inUse.RUnlock()
	return circuit.prove(ctx, vectorOf(wires), vectorOf(a), vectorOf(b), &commitments{})
}

func (c *Circuit) prove(ctx context.Context, wires, a, b vector, committed *commitments) (proof []byte, err error) {
	if uint64(wires.length) != uint64(c.info.wires) || len(committed.points) != int(c.info.commitments) {
		return nil, fmt.Errorf("%w: the solution has %d wires and %d commitments, but the key has %d and %d",
			ErrInvalid, wires.length, len(committed.points), c.info.wires, c.info.commitments)
	}
	if a.length != b.length {
		return nil, fmt.Errorf("%w: a has %d rows, and b has %d", ErrInvalid, a.length, b.length)
	}
	err = persist(ctx, func() (err error) {
		proof, err = c.runJob(ctx, wires, a, b, committed)
		return err
	})
	return proof, err
}

func (c *Circuit) runJob(ctx context.Context, wires, a, b vector, committed *commitments) ([]byte, error) {
	options := C.millrace_job_options{size: C.sizeof_millrace_job_options}
	if c.blinding != nil {
		options.blindings = (*C.millrace_blinding)(C.CBytes(c.blinding[:]))
		defer C.free(unsafe.Pointer(options.blindings))
	}
	var job *C.millrace_job
	if err := call(func() C.millrace_status { return C.millrace_produce(c.handle, 1, &options, &job) }); err != nil {
		return nil, err
	}
	defer C.millrace_job_free(job)

	err := c.handOver(ctx, job, wires, a, b, committed)
	if err == nil {
		err = await(ctx, func() C.millrace_status { return C.millrace_wait(job, sliceMs) })
	}
	var bytes *C.char
	var size C.size_t
	if err == nil {
		err = call(func() C.millrace_status { return C.millrace_result(job, C.MILLRACE_RESULT_GNARK, &bytes, &size) })
	}
	if err != nil {
		C.millrace_cancel(job)
		return nil, err
	}
	return C.GoBytes(unsafe.Pointer(bytes), C.int(size)), nil
}

// handOver has the library read the vectors where they lie, and write them into the cluster's memory.
func (c *Circuit) handOver(ctx context.Context, job *C.millrace_job, wires, a, b vector, committed *commitments) error {
	options := C.millrace_lease_options{size: C.sizeof_millrace_lease_options, scalars: C.MILLRACE_SCALARS_MONTGOMERY}
	var lease *C.millrace_lease
	err := await(ctx, func() C.millrace_status {
		return C.millrace_lease_partition(job, 0, C.uint64_t(a.length), &options, sliceMs, &lease)
	})
	for id, values := range []vector{C.MILLRACE_VECTOR_WITNESS: wires, C.MILLRACE_VECTOR_A: a, C.MILLRACE_VECTOR_B: b} {
		if err != nil {
			break
		}
		err = call(func() C.millrace_status {
			if id != C.MILLRACE_VECTOR_WITNESS || len(committed.points) == 0 {
				return C.millrace_write(lease, C.int(id), 0, values.start, C.uint64_t(values.length))
			}
			return C.millrace_write_committed_witness(lease, values.start, C.uint64_t(values.length),
				&committed.apart[0], C.uint64_t(len(committed.apart)), C.int(c.Hash), &committed.points[0])
		})
	}
	if err != nil {
		C.millrace_lease_free(lease)
		return err
	}
	return call(func() C.millrace_status { return C.millrace_commit(lease) })
}
