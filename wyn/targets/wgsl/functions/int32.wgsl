// Integers in one register. A zero divisor gives some value, never a trap.

fn wyn_quot_u32(a: u32, b: u32) -> u32 {
    return a / b;
}

fn wyn_rem_u32(a: u32, b: u32) -> u32 {
    return a % b;
}

fn wyn_quot_i32(a: i32, b: i32) -> i32 {
    return a / b;
}

// Some drivers get `%` wrong on negative operands.
fn wyn_rem_i32(a: i32, b: i32) -> i32 {
    return a - (a / b) * b;
}

fn wyn_div_i32(a: i32, b: i32) -> i32 {
    let q = a / b;
    return q - i32((q * b != a) & ((a ^ b) < 0i));
}

fn wyn_mod_i32(a: i32, b: i32) -> i32 {
    return a - wyn_div_i32(a, b) * b;
}

// For negative a, floor(a / b) is ~(~a / b).
fn wyn_div_by_positive_i32(a: i32, b: i32) -> i32 {
    let flip = a >> 31u;
    return i32(u32(a ^ flip) / u32(b)) ^ flip;
}

fn wyn_pow_u32(a: u32, n: u32) -> u32 {
    var result = 1u;
    var square = a;
    for (var rest = n; rest != 0u; rest >>= 1u) {
        result *= select(1u, square, (rest & 1u) != 0u);
        square *= square;
    }
    return result;
}

fn wyn_pow_i32(a: i32, n: i32) -> i32 {
    return i32(wyn_pow_u32(u32(a), u32(max(n, 0i))));
}

fn wyn_mul_hi_u32(a: u32, b: u32) -> u32 {
    let a0 = a & 0xffffu;
    let a1 = a >> 16u;
    let b0 = b & 0xffffu;
    let b1 = b >> 16u;
    let first = a1 * b0 + ((a0 * b0) >> 16u);
    let second = a0 * b1 + (first & 0xffffu);
    return a1 * b1 + (first >> 16u) + (second >> 16u);
}

// Read as unsigned, a negative factor is too large by 2^32.
fn wyn_mul_hi_i32(a: i32, b: i32) -> i32 {
    return i32(wyn_mul_hi_u32(u32(a), u32(b))) - ((a >> 31u) & b) - ((b >> 31u) & a);
}
