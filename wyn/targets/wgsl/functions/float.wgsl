// Arithmetic and conversions on a float type T, from the pieces in f32.wgsl and f64.wgsl.

// A constant expression may not be infinite or NaN, so these go through a parameter.
fn wyn_inf_T() -> T {
    return T(wyn_from_bits_f32(0x7f800000u));
}

fn wyn_nan_T() -> T {
    return T(wyn_from_bits_f32(0x7fc00000u));
}

// Drivers may assume that no float is NaN, so the test is on bits. Narrowing keeps NaN and signs.
fn wyn_isnan_T(x: T) -> bool {
    return (bitcast<u32>(f32(x)) & 0x7fffffffu) > 0x7f800000u;
}

fn wyn_is_negative_T(x: T) -> bool {
    return bitcast<i32>(f32(x)) < 0i;
}

fn wyn_is_nonzero_T(x: T) -> bool {
    return (wyn_abs_T(x) > 0.0) & !wyn_isnan_T(x);
}

fn wyn_isinf_T(x: T) -> bool {
    return !(wyn_is_finite_T(x) | wyn_isnan_T(x));
}

// `magnitude`, with the sign that a * b has, or else NaN. Drivers mishandle arithmetic
// with a constant zero or infinity, so these spell them out.
fn wyn_extreme_product_T(magnitude: f32, a: T, b: T, is_defined: bool) -> T {
    let sign = (bitcast<u32>(f32(a)) ^ bitcast<u32>(f32(b))) & 0x80000000u;
    return T(bitcast<f32>(select(0x7fc00000u, bitcast<u32>(magnitude) | sign, is_defined)));
}

fn wyn_times_zero_T(x: T, like: T) -> T {
    return wyn_extreme_product_T(0.0, x, like, wyn_is_finite_T(x));
}

fn wyn_times_inf_T(x: T, like: T) -> T {
    return wyn_extreme_product_T(wyn_inf_f32(), x, like, wyn_is_nonzero_T(x));
}

fn wyn_zero_over_T(zero: T, x: T) -> T {
    return wyn_extreme_product_T(0.0, zero, x, wyn_is_nonzero_T(x));
}

fn wyn_sign_T(x: T) -> T {
    return select(T(i32(x > 0.0) - i32(x < 0.0)), x, wyn_isnan_T(x));
}

fn wyn_min_T(a: T, b: T) -> T {
    return select(b, a, ((a < b) & !wyn_isnan_T(b)) | wyn_isnan_T(a));
}

fn wyn_max_T(a: T, b: T) -> T {
    return select(b, a, ((a > b) & !wyn_isnan_T(b)) | wyn_isnan_T(a));
}

fn wyn_fma_T(a: T, b: T, c: T) -> T {
    return fma(a, b, c);
}

// Three factors reach from the least subnormal to overflow.
fn wyn_ldexp_T(x: T, n: i32) -> T {
    let total = clamp(n, -3i * wyn_max_exponent_T + 3i, 3i * wyn_max_exponent_T - 3i);
    let first = clamp(total, 1i - wyn_max_exponent_T, wyn_max_exponent_T);
    let second = clamp(total - first, 1i - wyn_max_exponent_T, wyn_max_exponent_T);
    let once = wyn_settle_T(wyn_abs_T(x) * wyn_two_to_T(total - first - second));
    let twice = wyn_settle_T(once * wyn_two_to_T(second));
    return select(x, wyn_copysign_T(twice * wyn_two_to_T(first), x), wyn_is_finite_T(x));
}

// The exact remainder, by long division of the significands. Each trip brings down so few bits
// that the quotient times either half of the divisor is exact.
fn wyn_rem_T(a: T, b: T) -> T {
    if !wyn_is_finite_T(a) | wyn_isnan_T(b) | (b == 0.0) {
        return wyn_nan_T();
    }
    if !wyn_is_finite_T(b) | (wyn_abs_T(a) < wyn_abs_T(b)) {
        return a;
    }
    let dividend = wyn_frexp_T(wyn_abs_T(a));
    let divisor = wyn_frexp_T(wyn_abs_T(b));
    let half = wyn_two_to_T(wyn_half_precision_T);
    let high = floor(divisor.x * half) / half;
    let low = wyn_settle_T(divisor.x - high);
    var rest = dividend.x;
    var bits = i32(dividend.y - divisor.y);
    loop {
        let shifted = rest * wyn_two_to_T(min(bits, wyn_half_precision_T));
        let q = floor(shifted / divisor.x + 0.5);
        rest = wyn_settle_T(shifted - q * high) - q * low;
        bits -= wyn_half_precision_T;
        if bits <= 0i {
            break;
        }
    }
    let magnitude = select(rest, rest + divisor.x, (rest < 0.0));
    return wyn_copysign_T(wyn_ldexp_T(magnitude, i32(divisor.y)), a);
}

fn wyn_mod_T(a: T, b: T) -> T {
    let r = wyn_rem_T(a, b);
    let moved = select(r, r + b, wyn_is_negative_T(a) != wyn_is_negative_T(b));
    return select(moved, wyn_copysign_T(0.0, b), r == 0.0);
}

// Scaling by a power of two keeps the squares in range and rounds nothing.
fn wyn_hypot_T(a: T, b: T) -> T {
    let big = max(wyn_abs_T(a), wyn_abs_T(b));
    let limit = wyn_two_to_T(wyn_max_exponent_T / 3i);
    let reach = wyn_max_exponent_T * 3i / 4i;
    let n = select(select(0i, reach, (big * limit < 1.0)), -reach, (big > limit));
    let x = wyn_settle_T(wyn_abs_T(a) * wyn_two_to_T(n));
    let y = wyn_settle_T(wyn_abs_T(b) * wyn_two_to_T(n));
    let scaled = sqrt(x * x + y * y) * wyn_two_to_T(-n);
    let finite = select(scaled, wyn_nan_T(), wyn_isnan_T(a) | wyn_isnan_T(b));
    return select(finite, wyn_inf_T(), wyn_isinf_T(a) | wyn_isinf_T(b));
}

// Conversions to integers truncate and saturate, and take NaN to 0.
fn wyn_to_i32_T(x: T) -> i32 {
    return select(select(i32(x), 2147483647i, (x >= 2147483647.0)), 0i, wyn_isnan_T(x));
}

fn wyn_to_u32_T(x: T) -> u32 {
    return select(select(u32(x), 4294967295u, (x >= 4294967295.0)), 0u, wyn_isnan_T(x) | (x < 0.0));
}

fn wyn_to_u64_T(x: T) -> vec2<u32> {
    let high = floor(x * 0x1p-32);
    let words = vec2(u32(x - high * 0x1p32), u32(high));
    let saturated = select(words, vec2(4294967295u), (x >= 0x1p64));
    return select(saturated, vec2<u32>(), wyn_isnan_T(x) | (x < 0.0));
}

fn wyn_to_i64_T(x: T) -> vec2<u32> {
    let magnitude = wyn_to_u64_T(wyn_abs_T(x));
    let positive = select(magnitude, vec2(4294967295u, 2147483647u), (x >= 0x1p63));
    let negative = select(wyn_neg_u64(magnitude), vec2(0u, 2147483648u), (x <= -0x1p63));
    return select(positive, negative, (x < 0.0));
}

fn wyn_from_i64_T(a: vec2<u32>) -> T {
    let magnitude = wyn_from_u64_T(wyn_abs_i64(a));
    return select(magnitude, -magnitude, (i32(a.y) < 0i));
}
