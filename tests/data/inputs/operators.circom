pragma circom 2.1.0;

function triangle(n) {
    if (n == 0) return 0;
    return n + triangle(n - 1);
}

template Operators() {
    signal input a, b, shift;
    signal output o[20];
    var table[6] = [11, -22, 33, 2**70, 55, 66];
    o <-- [a + b, a - b, a * b, a / b, a \ b, a % b, a ** shift, a << shift, a >> shift, a & b, a | b, a ^ b, ~a, -a,
           a < b, a >= b, a == b, a && !b, table[shift % 6], 0 * a];
    signal output sum <-- triangle(shift);
}

component main = Operators();
