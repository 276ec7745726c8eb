// Operations on f16 are done in f32 and rounded here.

// The rounding is our own, since a driver may cancel a conversion against the next one.
fn wyn_narrow_f16(x: f32) -> f16 {
    let a = wyn_abs_f32(x);
    let bits = bitcast<u32>(a);
    let normal = bitcast<f32>((bits + 0xfffu + ((bits >> 13u) & 1u)) & 0xffffe000u);
    let finite = select(normal, round(a * 0x1p24) * 0x1p-24, (a < 0x1p-14));
    let magnitude = select(finite, wyn_inf_f32(), (a >= 65520.0));
    return f16(select(wyn_copysign_f32(magnitude, x), x, wyn_isnan_f32(x)));
}

fn wyn_from_bits_f16(bits: u32) -> f16 {
    return f16(unpack2x16float(bits).x);
}

fn wyn_to_bits_f16(x: f16) -> u32 {
    return pack2x16float(vec2(f32(x), 0.0));
}

// Of the two f32 around an inexact x, the odd one. Rounding that to f16 is like rounding x.
fn wyn_round_to_odd_f32(x: f64) -> f32 {
    let nearest = f32(x);
    let bits = bitcast<u32>(nearest);
    let odd = (bits - u32(abs(f64(nearest)) > abs(x))) | 1u;
    return select(bitcast<f32>(odd), nearest, (f64(nearest) == x) | !wyn_is_finite_f32(nearest));
}
