package millrace

// A stand-in for gnark's solver, with its names and types, that replays a recorded solution.

import (
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"testing"
)

type (
	element      [4]uint64
	hintID       uint32
	hintFunction func(*big.Int, []*big.Int, []*big.Int) error
	option       func(map[hintID]hintFunction)

	groth16Commitment struct {
		PublicAndCommitmentCommitted []int `json:"hashed_wires"`
		PrivateCommitted             []int `json:"private_wires"`
		CommitmentIndex              int   `json:"wire"`
	}
	core struct {
		CommitmentInfo     any
		MHintsDependencies map[hintID]string
	}
	solution struct{ W, A, B []element }

	standIn struct {
		core
		modulus, r, s *big.Int
		rows          [2][]*big.Int
	}
)

var errOtherValue = errors.New("the hint gave another value than gnark's")

func overrideHint(id hintID, hint hintFunction) option {
	return func(hints map[hintID]hintFunction) { hints[id] = hint }
}

func (s *standIn) Solve(wires []*big.Int, options ...option) (any, error) {
	hints := map[hintID]hintFunction{}
	for _, apply := range options {
		apply(hints)
	}
	for i, each := range s.CommitmentInfo.([]groth16Commitment) {
		inputs := []*big.Int{big.NewInt(int64(i))}
		for _, wire := range append(append([]int{}, each.PublicAndCommitmentCommitted...), each.PrivateCommitted...) {
			inputs = append(inputs, wires[wire])
		}
		value := new(big.Int)
		if err := hints[7](s.modulus, inputs, []*big.Int{value}); err != nil {
			return nil, errors.New("a hint failed")
		}
		if value.Cmp(wires[each.CommitmentIndex]) != 0 {
			return nil, errOtherValue
		}
	}
	return &solution{s.montgomery(wires), s.montgomery(s.rows[0]), s.montgomery(s.rows[1])}, nil
}

func (s *standIn) montgomery(values []*big.Int) []element {
	elements := make([]element, len(values))
	for i, value := range values {
		shifted := new(big.Int).Lsh(value, 256)
		for limb, word := range shifted.Mod(shifted, s.modulus).Bits() {
			elements[i][limb] = uint64(word)
		}
	}
	return elements
}

func reversed(bytes []byte) []byte {
	result := make([]byte, len(bytes))
	for i, each := range bytes {
		result[len(bytes)-1-i] = each
	}
	return result
}

func scalarsOf(bytes []byte) (values []*big.Int) {
	for ; len(bytes) > 0; bytes = bytes[scalarBytes:] {
		values = append(values, new(big.Int).SetBytes(reversed(bytes[:scalarBytes])))
	}
	return values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, folder, name string) []byte {
	bytes, err := os.ReadFile(filepath.Join(folder, name))
	must(t, err)
	return bytes
}

// recorded gives a case's constraint system and its wires.
func recorded(t *testing.T, folder string) (*standIn, []*big.Int) {
	var sizes struct {
		R, S                     string
		Rows, Wires, Commitments int
	}
	must(t, json.Unmarshal(read(t, folder, "case.json"), &sizes))
	var info struct{ Commitments []groth16Commitment }
	if sizes.Commitments > 0 {
		must(t, json.Unmarshal(read(t, folder, "commitments.json"), &info))
	}
	const primeOffset = 28
	wtns, abc := read(t, folder, "wires.wtns"), scalarsOf(read(t, folder, "abc.bin"))
	system := &standIn{
		core:    core{info.Commitments, map[hintID]string{3: "bits.nBits", 7: "fork/frontend/cs.Bsb22CommitmentComputePlaceholder"}},
		modulus: scalarsOf(wtns[primeOffset:][:scalarBytes])[0],
		rows:    [2][]*big.Int{abc[:sizes.Rows], abc[sizes.Rows : 2*sizes.Rows]},
	}
	system.r, _ = new(big.Int).SetString(sizes.R, 10)
	system.s, _ = new(big.Int).SetString(sizes.S, 10)
	return system, scalarsOf(wtns[len(wtns)-sizes.Wires*scalarBytes:])
}
