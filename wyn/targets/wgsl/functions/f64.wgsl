// What the generic float functions need to know of f64, and the functions peculiar to it.
// Only arithmetic, `floor`, `ceil` and `sqrt` can be trusted, and there are no bitcasts.

const wyn_max_exponent_f64 = 1023i;
const wyn_half_precision_f64 = 25i;
const wyn_large_angle_f64 = 1048576.0lf;
const wyn_half_pi_f64 =
    vec4<f64>(0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 8.4784276603689e-32);

// Scaled into the range of f32, to be tested by bits. `max` stops a driver from regrouping.
fn wyn_is_finite_f64(x: f64) -> bool {
    return wyn_is_finite_f32(f32(max(wyn_abs_f64(x), 1.0) * 0x1p-900)) & !wyn_isnan_f64(x);
}

// As for f32, but with no bits to work on. Metal, where fast math is the rule, has no f64.
fn wyn_settle_f64(x: f64) -> f64 {
    return min(x, 1.7976931348623157e308lf);
}

fn wyn_abs_f64(x: f64) -> f64 {
    return select(x, -x, wyn_is_negative_f64(x));
}

fn wyn_copysign_f64(x: f64, like: f64) -> f64 {
    return wyn_abs_f64(x) * f64(wyn_copysign_f32(1.0, f32(like)));
}

// 2^n, for n from -1022 to 1023.
fn wyn_two_to_f64(n: i32) -> f64 {
    let p = f64(wyn_two_to_f32(n / 16i));
    let p4 = (p * p) * (p * p);
    return (p4 * p4) * (p4 * p4) * f64(wyn_two_to_f32(n - n / 16i * 16i));
}

// Moves up to `n` from the exponent of parts.x into parts.y.
fn wyn_move_exponent_f64(parts: vec2<f64>, n: i32) -> vec2<f64> {
    let up = wyn_two_to_f64(n);
    let down = wyn_two_to_f64(-n);
    let raised = select(parts, vec2(parts.x * up, parts.y - f64(n)), (parts.x < down));
    return select(raised, vec2(parts.x * down, parts.y + f64(n)), (parts.x >= up));
}

// m and e, where a positive finite x is m * 2^e and 1 <= m < 2. Once in range, f32 shows the rest.
fn wyn_frexp_f64(x: f64) -> vec2<f64> {
    var parts = wyn_move_exponent_f64(vec2(x, 0.0), 512i);
    parts = wyn_move_exponent_f64(parts, 256i);
    parts = wyn_move_exponent_f64(parts, 128i);
    parts = wyn_move_exponent_f64(parts, 64i);
    let e = (bitcast<i32>(f32(parts.x)) >> 23u) - 127i;
    let m = parts.x * f64(wyn_two_to_f32(-e));
    return select(vec2(m, parts.y + f64(e)), vec2(2.0 * m, parts.y + f64(e - 1i)), (m < 1.0));
}

// ln(m) and e, where a positive finite x is m * 2^e and m is as near to 1 as it can be.
fn wyn_log_parts_f64(x: f64) -> vec2<f64> {
    let parts = wyn_frexp_f64(x);
    let is_high = parts.x > 1.4142135623730951;
    let f = wyn_settle_f64(select(parts.x, 0.5 * parts.x, is_high) - 1.0);
    return vec2(wyn_log1p_series_f64(f), select(parts.y, parts.y + 1.0, is_high));
}

fn wyn_from_u64_f64(a: vec2<u32>) -> f64 {
    return f64(a.y) * 0x1p32 + f64(a.x);
}

fn wyn_from_bits_f64(bits: vec2<u32>) -> f64 {
    let field = i32((bits.y >> 20u) & 0x7ffu);
    let fraction = vec2(bits.x, bits.y & 0xfffffu);
    let m = wyn_from_u64_f64(fraction + vec2(0u, u32(field != 0i) << 20u)) * 0x1p-52;
    let finite = wyn_settle_f64(m) * wyn_two_to_f64(clamp(field, 1i, 2046i) - 1023i);
    let special = select(wyn_inf_f64(), wyn_nan_f64(), (fraction.x | fraction.y) != 0u);
    let sign = wyn_copysign_f32(1.0, bitcast<f32>(bits.y & 0x80000000u));
    return select(finite, special, field == 0x7ffi) * f64(sign);
}

// Every NaN gives the same bits.
fn wyn_to_bits_f64(x: f64) -> vec2<u32> {
    let parts = wyn_frexp_f64(wyn_abs_f64(x));
    let field = i32(parts.y) + 1023i;
    // A normal number's leading 1 carries into the exponent's field.
    let m = wyn_to_u64_f64(parts.x * wyn_two_to_f64(min(field + 51i, 52i)));
    var bits = m + vec2(0u, u32(max(field - 1i, 0i)) << 20u);
    bits = select(bits, vec2<u32>(), x == 0.0);
    bits = select(vec2(0u, 0x7ff00000u), bits, wyn_is_finite_f64(x));
    bits.y |= u32(wyn_is_negative_f64(x)) << 31u;
    return select(bits, vec2(0u, 0x7ff80000u), wyn_isnan_f64(x));
}

fn wyn_trunc_f64(x: f64) -> f64 {
    return wyn_copysign_f64(floor(wyn_abs_f64(x)), x);
}

fn wyn_round_f64(x: f64) -> f64 {
    let below = floor(x);
    let fraction = x - below;
    let is_odd = floor(0.5 * below) < 0.5 * below;
    let is_up = (fraction > 0.5) | ((fraction == 0.5) & is_odd);
    return wyn_copysign_f64(select(below, below + 1.0, is_up), x);
}

fn wyn_rsqrt_f64(x: f64) -> f64 {
    return select(1.0 / sqrt(x), wyn_copysign_f64(wyn_inf_f64(), x), x == 0.0);
}

// ln 2 is taken off in two parts, the first short enough to multiply exactly.
fn wyn_exp_f64(x: f64) -> f64 {
    let near = clamp(x, -800.0, 800.0);
    let n = floor(near * 1.4426950408889634 + 0.5);
    let r = wyn_settle_f64(near - n * 0x1.62e42feep-1) - n * 1.9082149292705877e-10;
    return select(wyn_ldexp_f64(1.0 + wyn_expm1_series_f64(r), i32(n)), x, wyn_isnan_f64(x));
}

fn wyn_exp2_f64(x: f64) -> f64 {
    let near = clamp(x, -1100.0, 1100.0);
    let n = floor(near + 0.5);
    let r = (near - n) * 0.6931471805599453;
    return select(wyn_ldexp_f64(1.0 + wyn_expm1_series_f64(r), i32(n)), x, wyn_isnan_f64(x));
}

fn wyn_tanh_f64(x: f64) -> f64 {
    let t = wyn_expm1_f64(2.0 * wyn_abs_f64(x));
    return wyn_copysign_f64(select(t / (t + 2.0), 1.0, (wyn_abs_f64(x) > 20.0)), x);
}

// The binary fraction of 1/2π, after a word of zeros.
const wyn_turn_bits = array(
    0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
    0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u,
    0x2c4a69cfu, 0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du,
    0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u,
    0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau,
    0x9afed7ecu, 0x47e35742u, 0x1580cc11u,
);

fn wyn_turn_window(offset: u32) -> u32 {
    let word = offset >> 5u;
    return wyn_shl_u64(vec2(wyn_turn_bits[word + 1u], wyn_turn_bits[word]), offset & 31u).y;
}

// As for f32, with the significand in two parts and 128 bits of the turn kept.
fn wyn_reduce_large_angle_f64(x: f64) -> vec2<f64> {
    let parts = wyn_frexp_f64(x);
    let m = wyn_to_u64_f64(parts.x * 0x1p52);
    let low = m.x & 0x7ffffffu;
    let high = wyn_shr_u64(m, 27u).x;
    let offset = u32(parts.y) - 20u; // e + 32
    var turns = vec4<u32>();
    var carry = 0u;
    for (var i = 0u; i < 5u; i++) {
        let bit = offset + 128u - 32u * i;
        let first = wyn_add_u64(wyn_widening_mul(low, wyn_turn_window(bit)), vec2(carry, 0u));
        let sum = wyn_add_u64(first, wyn_widening_mul(high, wyn_turn_window(bit + 27u)));
        turns = vec4(sum.x, turns.xyz);
        carry = sum.y;
    }
    let quadrant = (turns.x + 0x20000000u) >> 30u;
    turns.x -= quadrant << 30u;
    let is_negative = i32(turns.x) < 0i;
    let words = select(turns, ~turns, is_negative);
    let rest = wyn_from_u64_f64(words.yx) + wyn_from_u64_f64(words.wz) * 0x1p-64;
    return vec2(select(rest, -rest, is_negative) * (6.283185307179586 * 0x1p-64), f64(quadrant));
}
