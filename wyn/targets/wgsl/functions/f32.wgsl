// What the generic float functions need to know of f32, and the functions peculiar to it.

const wyn_max_exponent_f32 = 127i;
const wyn_half_precision_f32 = 11i;
const wyn_large_angle_f32 = 4096.0f;
const wyn_half_pi_f32 = vec4<f32>(0x1.92p0, 0x1.fb4p-12, 0x1.444p-24, 2.563344151594519e-12);

fn wyn_from_bits_f32(bits: u32) -> f32 {
    return bitcast<f32>(bits);
}

fn wyn_is_finite_f32(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u;
}

// At most the largest finite number, and no longer open to regrouping with the operations that use
// it. Fast math would drop a float `min`, since it assumes that nothing is larger.
fn wyn_settle_f32(x: f32) -> f32 {
    return bitcast<f32>(min(bitcast<i32>(x), 0x7f7fffffi));
}

// Mesa 26 drops the builtin where its operand may be a constant -inf.
fn wyn_abs_f32(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & 0x7fffffffu);
}

fn wyn_copysign_f32(x: f32, like: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(x) & 0x7fffffffu) | (bitcast<u32>(like) & 0x80000000u));
}

// 2^n, for n from -126 to 127.
fn wyn_two_to_f32(n: i32) -> f32 {
    return bitcast<f32>((n + 127i) << 23u);
}

// m and e, where a positive finite x is m * 2^e and least <= m < 2 * least, given as bits.
fn wyn_split_f32(x: f32, least: i32) -> vec2<f32> {
    let raw = bitcast<i32>(x);
    // A subnormal's bits count multiples of 2^-149.
    let bits = select(raw, bitcast<i32>(f32(raw)) - (149i << 23u), (raw < 0x800000i));
    let above = bits - least;
    return vec2(bitcast<f32>((above & 0x7fffffi) + least), f32(above >> 23u));
}

fn wyn_frexp_f32(x: f32) -> vec2<f32> {
    return wyn_split_f32(x, 0x3f800000i);
}

// ln(m) and e, where m is as near to 1 as it can be.
fn wyn_log_parts_f32(x: f32) -> vec2<f32> {
    let parts = wyn_split_f32(x, 0x3f3504f3i);
    return vec2(wyn_log1p_series_f32(wyn_settle_f32(parts.x - 1.0)), parts.y);
}

// Both halves are exact, so there is one rounding. Some drivers' own conversion has two.
fn wyn_from_u32_f32(a: u32) -> f32 {
    return f32(i32(a >> 16u)) * 65536.0 + f32(i32(a & 0xffffu));
}

// The top 31 bits are converted; any below them only break a tie, so they join the last.
fn wyn_from_u64_f32(a: vec2<u32>) -> f32 {
    let zeros = wyn_clz_u64(a);
    let scaled = wyn_shl_u64(a, u32(zeros));
    let top = (scaled.y >> 1u) | (scaled.y & 1u) | min(scaled.x, 1u);
    return f32(i32(top)) * wyn_two_to_f32(33i - zeros);
}

fn wyn_rsqrt_f32(x: f32) -> f32 {
    return inverseSqrt(x);
}

fn wyn_exp_f32(x: f32) -> f32 {
    return select(exp(x), x, wyn_isnan_f32(x));
}

fn wyn_exp2_f32(x: f32) -> f32 {
    return select(exp2(x), x, wyn_isnan_f32(x));
}

// A minimax rational function on |x| <= 9, beyond which tanh rounds to ±1. The builtin cancels
// near 0, and on some drivers overflows to NaN.
fn wyn_tanh_f32(x: f32) -> f32 {
    let z = x * x;
    let p = (((1.341982e-8 * z + 2.0661262e-5) * z + 0.003498996) * z + 0.1338398) * z + 1.0;
    let q = (((7.804729e-7 * z + 0.00032910382) * z + 0.025890207) * z + 0.467173) * z + 1.0;
    let y = x * p / q;
    return select(y, wyn_copysign_f32(1.0, x), ((abs(x) > 9.0) | (abs(y) > 1.0)) & !wyn_isnan_f32(x));
}

// Payne and Hanek's reduction. With x = m * 2^e for a whole m, the bits of 1/2π before the e-th
// add only whole turns, so the next 96 suffice.
fn wyn_reduce_large_angle_f32(x: f32) -> vec2<f32> {
    let m = (bitcast<u32>(x) & 0x7fffffu) | 0x800000u;
    let offset = (bitcast<u32>(x) >> 23u) - 118u; // e + 32
    var words = vec4(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u);
    words = select(words, vec4(words.yzw, 0x7d4d3770u), (offset >= 32u));
    words = select(words, vec4(words.yzw, 0x36d8a566u), (offset >= 64u));
    words = select(words, vec4(words.yzw, 0x4f10e410u), (offset >= 96u));
    words = select(words, vec4(words.yzw, 0x7f9458eau), (offset >= 128u));
    let n = vec3(offset & 31u);
    let window = (words.xyz << n) | ((words.yzw >> vec3(1u)) >> (vec3(31u) - n));
    let outer = vec2(wyn_mul_hi_u32(m, window.z), m * window.x);
    let turns = wyn_add_u64(wyn_widening_mul(m, window.y), outer);
    let high = turns.y + (turns.x >> 31u); // lets the low word be read as signed
    let quadrant = (high + 0x20000000u) >> 30u;
    let rest = f32(i32(high - (quadrant << 30u))) + f32(i32(turns.x)) * 0x1p-32;
    return vec2(rest * (6.283185307179586 * 0x1p-32), f32(quadrant));
}

// The builtins need not pass a NaN on.
fn wyn_subgroup_min_f32(x: f32) -> f32 {
    return select(subgroupMin(x), wyn_nan_f32(), subgroupAny(wyn_isnan_f32(x)));
}

fn wyn_subgroup_max_f32(x: f32) -> f32 {
    return select(subgroupMax(x), wyn_nan_f32(), subgroupAny(wyn_isnan_f32(x)));
}
