package millrace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"strings"
	"sync"
)

// Prove does what groth16.Prove does: it solves the constraint system for the full witness, and reads a verified proof
// into proof. Pass gnark's solver.OverrideHint as overrideHint. The options go to the solver.
//
//	proof := groth16.NewProof(ecc.BN254)
//	err := millrace.Prove(ctx, circuit, ccs, witness, solver.OverrideHint, proof)
func Prove[Option any, ID ~uint32, Hint ~func(*big.Int, []*big.Int, []*big.Int) error](
	ctx context.Context, circuit *Circuit, system, witness any, overrideHint func(ID, Hint) Option,
	proof io.ReaderFrom, options ...Option,
) error {
	circuit.inUse.RLock()
	defer circuit.inUse.RUnlock()
	wires, err := commitmentsOf(system)
	if err != nil {
		return err
	}
	committed := newCommitments(wires)
	// The solver may not keep an error's cause, so the hint's own is kept here.
	var hintError error
	var once sync.Once
	if len(wires) > 0 {
		id, err := commitmentHintOf(system)
		if err != nil {
			return err
		}
		options = append(options[:len(options):len(options)], overrideHint(ID(id), func(_ *big.Int, in, out []*big.Int) error {
			err := committed.hint(ctx, circuit, in, out)
			if err != nil {
				once.Do(func() { hintError = err })
			}
			return err
		}))
	}
	vectors, err := solve(system, witness, reflect.ValueOf(options))
	if hintError != nil {
		return hintError
	}
	if err != nil {
		return err
	}
	raw, err := circuit.prove(ctx, vectors[0], vectors[1], vectors[2], committed)
	if err == nil {
		_, err = proof.ReadFrom(bytes.NewReader(raw))
	}
	return err
}

func unknownSystem(cause string) error {
	return fmt.Errorf("%w: the constraint system is not an R1CS of gnark 0.11 or later: %s", ErrInvalid, cause)
}

// field is the zero Value unless the struct, or the one that is pointed to, has such a field.
func field(value reflect.Value, name string, kind reflect.Kind) reflect.Value {
	for value.Kind() == reflect.Interface || value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if value.Kind() != reflect.Struct || value.FieldByName(name).Kind() != kind {
		return reflect.Value{}
	}
	return value.FieldByName(name)
}

func commitmentsOf(system any) ([]commitmentWires, error) {
	list := field(reflect.ValueOf(system), "CommitmentInfo", reflect.Interface)
	if !list.IsValid() || list.Elem().Kind() != reflect.Slice {
		return nil, unknownSystem("it has no list of commitments")
	}
	all := make([]commitmentWires, list.Elem().Len())
	for i := range all {
		each := list.Elem().Index(i)
		hashed, private := field(each, "PublicAndCommitmentCommitted", reflect.Slice), field(each, "PrivateCommitted", reflect.Slice)
		wire := field(each, "CommitmentIndex", reflect.Int)
		if !hashed.IsValid() || !private.IsValid() || !wire.IsValid() || private.Type() != reflect.TypeOf([]int{}) {
			return nil, unknownSystem("its commitments are not Groth16's")
		}
		all[i] = commitmentWires{hashed.Len(), private.Interface().([]int), int(wire.Int())}
	}
	return all, nil
}

// commitmentHintOf goes by the function's name, since the id also depends on the path that gnark was imported from.
func commitmentHintOf(system any) (uint32, error) {
	if hints := field(reflect.ValueOf(system), "MHintsDependencies", reflect.Map); hints.IsValid() {
		for each := hints.MapRange(); each.Next(); {
			if each.Key().CanUint() && strings.HasSuffix(each.Value().String(), ".Bsb22CommitmentComputePlaceholder") {
				return uint32(each.Key().Uint()), nil
			}
		}
	}
	return 0, unknownSystem("it has commitments, and no hint for them")
}

// solve gives the wires, a and b, where the solver left them.
func solve(system, witness any, options reflect.Value) (vectors [3]vector, err error) {
	method := reflect.ValueOf(system).MethodByName("Solve")
	if !method.IsValid() || !method.Type().IsVariadic() || method.Type().NumIn() != 2 || method.Type().NumOut() != 2 ||
		method.Type().In(1) != options.Type() {
		return vectors, unknownSystem("it has no Solve(witness, options...)")
	}
	if witness == nil || !reflect.TypeOf(witness).AssignableTo(method.Type().In(0)) {
		return vectors, fmt.Errorf("%w: the witness is a %T, and not a %v", ErrInvalid, witness, method.Type().In(0))
	}
	results := method.CallSlice([]reflect.Value{reflect.ValueOf(witness), options})
	if err, failed := results[1].Interface().(error); failed {
		return vectors, err
	}
	for i, name := range []string{"W", "A", "B"} {
		values := field(results[0], name, reflect.Slice)
		if !values.IsValid() || !values.Type().Elem().ConvertibleTo(reflect.TypeOf([4]uint64{})) {
			return vectors, unknownSystem("its solution has no vector " + name + " of 256-bit scalars")
		}
		vectors[i] = vector{values.UnsafePointer(), values.Len()}
	}
	return vectors, nil
}
