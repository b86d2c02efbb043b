pragma circom 2.0.0;

// factors.r1cs and witness.wtns beside this file come from:
//   circom factors.circom --r1cs --wasm
//   snarkjs wtns calculate factors_js/factors.wasm input.json witness.wtns

// 1 < x < 2^n + 2
template InRange(n) {
    signal input x;
    signal bit[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        bit[i] <-- ((x - 2) >> i) & 1;
        bit[i] * (bit[i] - 1) === 0;
        sum += bit[i] * 2 ** i;
    }
    sum === x - 2;
}

// "I know two factors of this number", without saying which.
template Factors(n) {
    signal input factor[2];
    signal output product;
    component range[2];
    for (var i = 0; i < 2; i++) {
        range[i] = InRange(n);
        range[i].x <== factor[i];
    }
    product <== factor[0] * factor[1];
}

component main = Factors(48);
