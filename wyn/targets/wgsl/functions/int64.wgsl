// 64-bit integers as pairs of words, the low one first. What ignores the sign is named `_u64`.

fn wyn_add_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn wyn_sub_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return vec2(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn wyn_neg_u64(a: vec2<u32>) -> vec2<u32> {
    return wyn_sub_u64(vec2<u32>(), a);
}

fn wyn_widening_mul(a: u32, b: u32) -> vec2<u32> {
    return vec2(a * b, wyn_mul_hi_u32(a, b));
}

fn wyn_mul_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return wyn_widening_mul(a.x, b.x) + vec2(0u, a.x * b.y + a.y * b.x);
}

fn wyn_mul_hi_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let first = wyn_add_u64(wyn_widening_mul(a.y, b.x), vec2(wyn_mul_hi_u32(a.x, b.x), 0u));
    let second = wyn_add_u64(wyn_widening_mul(a.x, b.y), vec2(first.x, 0u));
    let carries = wyn_add_u64(vec2(first.y, 0u), vec2(second.y, 0u));
    return wyn_add_u64(wyn_widening_mul(a.y, b.y), carries);
}

// Every bit set if `a` is negative, else none.
fn wyn_sign_mask_i64(a: vec2<u32>) -> vec2<u32> {
    return vec2(u32(i32(a.y) >> 31u));
}

fn wyn_mul_hi_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let excess = wyn_add_u64(wyn_sign_mask_i64(a) & b, wyn_sign_mask_i64(b) & a);
    return wyn_sub_u64(wyn_mul_hi_u64(a, b), excess);
}

fn wyn_lt_u64(a: vec2<u32>, b: vec2<u32>) -> bool {
    return select((a.y < b.y), (a.x < b.x), a.y == b.y);
}

fn wyn_lt_i64(a: vec2<u32>, b: vec2<u32>) -> bool {
    return select((i32(a.y) < i32(b.y)), (a.x < b.x), a.y == b.y);
}

// `a`, negated if `like` is negative.
fn wyn_flip_i64(a: vec2<u32>, like: vec2<u32>) -> vec2<u32> {
    let mask = wyn_sign_mask_i64(like);
    return wyn_sub_u64(a ^ mask, mask);
}

fn wyn_abs_i64(a: vec2<u32>) -> vec2<u32> {
    return wyn_flip_i64(a, a);
}

fn wyn_sign_u64(a: vec2<u32>) -> vec2<u32> {
    return vec2(min(a.x | a.y, 1u), 0u);
}

fn wyn_sign_i64(a: vec2<u32>) -> vec2<u32> {
    return wyn_sign_u64(a) | wyn_sign_mask_i64(a);
}

// The bits that cross between words move in two steps, since a shift by 32 is a shift by 0.
fn wyn_shl_u64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let near = vec2(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n)));
    return select(near, vec2(0u, near.x), (count & 32u) != 0u);
}

fn wyn_shr_u64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    let near = vec2((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n);
    return select(near, vec2(near.y, 0u), (count & 32u) != 0u);
}

fn wyn_shr_i64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let mask = wyn_sign_mask_i64(a);
    return wyn_shr_u64(a ^ mask, count) ^ mask;
}

fn wyn_popc_u64(a: vec2<u32>) -> i32 {
    return i32(countOneBits(a.x) + countOneBits(a.y));
}

fn wyn_clz_u64(a: vec2<u32>) -> i32 {
    return i32(select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u));
}

fn wyn_ctz_u64(a: vec2<u32>) -> i32 {
    return i32(select(countTrailingZeros(a.x), 32u + countTrailingZeros(a.y), a.x == 0u));
}

fn wyn_pow_u64(a: vec2<u32>, n: vec2<u32>) -> vec2<u32> {
    var result = vec2(1u, 0u);
    var square = a;
    for (var rest = n; (rest.x | rest.y) != 0u; rest = wyn_shr_u64(rest, 1u)) {
        result = select(result, wyn_mul_u64(result, square), (rest.x & 1u) != 0u);
        square = wyn_mul_u64(square, square);
    }
    return result;
}

// Division is long division in 16-bit digits (Knuth's algorithm D), with no loop.
//
// One digit of (top * 2^16 + next) / d, and the remainder. `d` has its top bit set and exceeds
// `top`, so the estimate from its upper half is at most 2 too large.
fn wyn_divide_digit(top: u32, next: u32, d: u32) -> vec2<u32> {
    let estimate = min(top / (d >> 16u), 0xffffu);
    let n = vec2((top << 16u) | next, top >> 16u);
    let first = wyn_sub_u64(n, wyn_widening_mul(estimate, d));
    let second = wyn_add_u64(first, vec2(d, 0u));
    let digit = estimate - (first.y >> 31u) - (second.y >> 31u);
    return vec2(digit, n.x - digit * d);
}

// n / d, for n.y < d.
fn wyn_divide_by_word(n: vec2<u32>, d: u32) -> u32 {
    let shift = countLeadingZeros(d) & 31u;
    let scaled = wyn_shl_u64(n, shift);
    let high = wyn_divide_digit(scaled.y, scaled.x >> 16u, d << shift);
    let low = wyn_divide_digit(high.y, scaled.x & 0xffffu, d << shift);
    return (high.x << 16u) | low.x;
}

fn wyn_quot_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    if b.y == 0u {
        let high = a.y / b.x;
        return vec2(wyn_divide_by_word(vec2(a.x, a.y - high * b.x), b.x), high);
    }
    // Dividing by the top 32 bits of `b` gives the quotient or one more.
    let shift = countLeadingZeros(b.y);
    let estimate = wyn_divide_by_word(wyn_shr_u64(a, 1u), wyn_shl_u64(b, shift).y) >> (31u - shift);
    let q = max(estimate, 1u) - 1u;
    let rest = wyn_sub_u64(a, wyn_mul_u64(vec2(q, 0u), b));
    return vec2(q + u32(!wyn_lt_u64(rest, b)), 0u);
}

fn wyn_rem_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return wyn_sub_u64(a, wyn_mul_u64(wyn_quot_u64(a, b), b));
}

fn wyn_quot_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return wyn_flip_i64(wyn_quot_u64(wyn_abs_i64(a), wyn_abs_i64(b)), a ^ b);
}

fn wyn_rem_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return wyn_sub_u64(a, wyn_mul_u64(wyn_quot_i64(a, b), b));
}

fn wyn_div_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let q = wyn_quot_i64(a, b);
    let is_inexact = any(wyn_mul_u64(q, b) != a);
    return wyn_sub_u64(q, vec2(u32(is_inexact) & ((a.y ^ b.y) >> 31u), 0u));
}

fn wyn_mod_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return wyn_sub_u64(a, wyn_mul_u64(wyn_div_i64(a, b), b));
}

fn wyn_pow_i64(a: vec2<u32>, n: vec2<u32>) -> vec2<u32> {
    return wyn_pow_u64(a, n & ~wyn_sign_mask_i64(n));
}

// Four words as two native integers, for the adapters that load those in half the time.
fn wyn_paired(words: vec4<u32>) -> vec2<u64> {
    return vec2<u64>(words.xz) | (vec2<u64>(words.yw) << vec2(32u));
}

fn wyn_unpaired(pairs: vec2<u64>) -> vec4<u32> {
    return vec4(u32(pairs.x), u32(pairs.x >> 32u), u32(pairs.y), u32(pairs.y >> 32u));
}

fn wyn_with_word(pairs: vec2<u64>, place: i32, word: u32) -> vec2<u64> {
    return wyn_paired(select(wyn_unpaired(pairs), vec4(word), vec4(0i, 1i, 2i, 3i) == vec4(place)));
}
