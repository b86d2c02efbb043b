package millrace

// tests/client/gnark_test.cpp runs these, with a cluster or the means to start one.

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const data = "../../tests/data/gnark/"

var background = context.Background()

func load(t *testing.T, key string) *Circuit {
	folder := filepath.Dir(key)
	circuit, err := Load(filepath.Base(folder)+"-"+filepath.Base(key), key, filepath.Join(folder, "vk.compressed"))
	must(t, err)
	t.Cleanup(circuit.Close)
	return circuit
}

func fixBlinding(circuit *Circuit, r, s *big.Int) {
	circuit.blinding = new([2 * scalarBytes]byte)
	for i, value := range []*big.Int{r, s} {
		copy(circuit.blinding[i*scalarBytes:], reversed(value.Bytes()))
	}
}

func TestEveryKeyGivesGnarksOwnProofs(t *testing.T) {
	keys, _ := filepath.Glob(data + "*/pk.*")
	if len(keys) == 0 {
		t.Fatal("there are no keys")
	}
	if pattern := os.Getenv("MORE_KEYS"); pattern != "" {
		more, _ := filepath.Glob(pattern)
		keys = append(keys, more...)
	}
	for _, key := range keys {
		folder, circuit := filepath.Dir(key), load(t, key)
		system, wires := recorded(t, folder)
		for name, blinding := range map[string][2]*big.Int{"proof.raw": {system.r, system.s}, "proof_r0_s0.raw": {new(big.Int), new(big.Int)}} {
			fixBlinding(circuit, blinding[0], blinding[1])
			var proof bytes.Buffer
			must(t, Prove(background, circuit, system, wires, overrideHint, &proof))
			if !bytes.Equal(proof.Bytes(), read(t, folder, name)) {
				t.Errorf("%s does not give %s", key, name)
			}
		}
	}
}

func TestProofsThatAreMadeAtOnceDifferAndVerify(t *testing.T) {
	circuit := load(t, data+"commit2_bn/pk.dump")
	system, wires := recorded(t, data+"commit2_bn")
	var proofs [4]bytes.Buffer
	done := make(chan error)
	for i := range proofs {
		go func(proof *bytes.Buffer) { done <- Prove(background, circuit, system, wires, overrideHint, proof) }(&proofs[i])
	}
	for range proofs {
		must(t, <-done)
	}
	if bytes.Equal(proofs[0].Bytes(), proofs[1].Bytes()) {
		t.Error("two proofs are the same")
	}
	for i := range proofs {
		verify := exec.Command("millrace", "verify", data+"commit2_bn/vk.raw", data+"commit2_bn/public.json", "/dev/stdin")
		verify.Stdin = &proofs[i]
		must(t, verify.Run())
	}
}

func TestEachMistakeHasItsError(t *testing.T) {
	circuit, cubic := load(t, data+"commit2_bn/pk.raw"), load(t, data+"cubic_bn/pk.raw")
	system, wires := recorded(t, data+"commit2_bn")
	expect := func(wanted, got error) {
		t.Helper()
		if !errors.Is(got, wanted) {
			t.Errorf("got %v, wanted %v", got, wanted)
		}
	}
	var proof bytes.Buffer
	expect(ErrInvalid, Prove(background, cubic, system, wires, overrideHint, &proof))
	expect(ErrInvalid, Prove(background, circuit, "no system", wires, overrideHint, &proof))
	expect(ErrInvalid, Prove(background, circuit, system, "no witness", overrideHint, &proof))
	cancelled, cancel := context.WithCancel(background)
	cancel()
	expect(context.Canceled, Prove(cancelled, circuit, system, wires, overrideHint, &proof))
	system.rows[0][0] = big.NewInt(12345)
	expect(ErrFailed, Prove(background, circuit, system, wires, overrideHint, &proof))
	circuit.Hash = SolidityHash
	expect(errOtherValue, Prove(background, circuit, system, wires, overrideHint, &proof))
	if proof.Len() > 0 {
		t.Error("a failed call gave a proof")
	}

	_, err := Load("other", data+"cubic_bn/pk.raw", data+"commit2_bn/vk.raw")
	expect(ErrInvalid, err)
	_, err = ProveVectors(background, circuit, system.montgomery(wires), []element{{}}, []element{{}})
	expect(ErrInvalid, err)
}

func TestVectorsAloneGiveTheProofOfGnark08(t *testing.T) {
	circuit := load(t, data+"v08_bn/pk.raw")
	system, wires := recorded(t, data+"v08_bn")
	fixBlinding(circuit, system.r, system.s)
	proof, err := ProveVectors(background, circuit, system.montgomery(wires), system.montgomery(system.rows[0]), system.montgomery(system.rows[1]))
	must(t, err)
	if !bytes.Equal(proof, read(t, data+"v08_bn", "proof.raw")) {
		t.Error("it is another proof")
	}
}

func TestACancelledContextEndsTheWaitForACommitment(t *testing.T) {
	circuit := load(t, data+"commit2_bn/pk.raw")
	system, wires := recorded(t, data+"commit2_bn")
	const worker = `--worker $(millrace status --json | jq '.workers[] | select(.role == "gpu") | .pid')`
	must(t, exec.Command("sh", "-c", "millrace drain "+worker).Run())
	defer func() { must(t, exec.Command("sh", "-c", "millrace resume "+worker).Run()) }()
	ctx, cancel := context.WithCancel(background)
	time.AfterFunc(100*time.Millisecond, cancel)
	if err := Prove(ctx, circuit, system, wires, overrideHint, new(bytes.Buffer)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
