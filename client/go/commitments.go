package millrace

// #include <millrace/millrace.h>
import "C"

import (
	"context"
	"fmt"
	"math/big"
	"os"
	"unsafe"
)

// commitmentWires is what the constraint system says about one commitment.
type commitmentWires struct {
	hashed  int
	private []int
	wire    int
}

// commitments collects one solution's commitments.
type commitments struct {
	wires  []commitmentWires
	points []C.millrace_commitment
	// apart lists the wires that each commitment covers, and then the commitments' own.
	apart []C.uint64_t
}

func newCommitments(wires []commitmentWires) *commitments {
	all := &commitments{wires: wires, points: make([]C.millrace_commitment, len(wires))}
	for _, each := range wires {
		for _, wire := range each.private {
			all.apart = append(all.apart, C.uint64_t(wire))
		}
	}
	for _, each := range wires {
		all.apart = append(all.apart, C.uint64_t(each.wire))
	}
	return all
}

// hint gets a commitment's number, its hashed values and its private ones, and gives the value of its wire. The solver
// may call it for several commitments at once.
func (all *commitments) hint(ctx context.Context, circuit *Circuit, inputs, outputs []*big.Int) error {
	if len(inputs) == 0 || len(outputs) != 1 || !inputs[0].IsUint64() || inputs[0].Uint64() >= uint64(len(all.wires)) {
		return unknownSystem("its hint names no commitment")
	}
	index, inputs := inputs[0].Uint64(), inputs[1:]
	own := all.wires[index]
	if len(inputs) != own.hashed+len(own.private) {
		return unknownSystem(fmt.Sprintf("its hint has %d values for commitment %d", len(inputs), index))
	}
	earlier := 0
	for _, each := range all.wires[:index] {
		earlier += len(each.private)
	}
	values := make([]byte, len(inputs)*scalarBytes+1)
	for i, input := range inputs {
		input.FillBytes(values[i*scalarBytes:][:scalarBytes])
	}

	cancelled, hangUp, err := os.Pipe()
	if err != nil {
		return err
	}
	defer cancelled.Close()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		<-waiting.Done()
		hangUp.Close()
	}()

	var value [scalarBytes]byte
	err = persist(ctx, func() error {
		return call(func() C.millrace_status {
			return C.millrace_commit_wires(circuit.handle, C.int(circuit.Hash), C.uint64_t(earlier),
				unsafe.Pointer(&values[0]), C.uint64_t(own.hashed), C.uint64_t(len(own.private)), C.MILLRACE_FOREVER,
				C.int(cancelled.Fd()), &all.points[index], unsafe.Pointer(&value))
		})
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	outputs[0].SetBytes(value[:])
	return err
}
