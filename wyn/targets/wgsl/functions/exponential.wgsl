// Logarithms, powers and what is built on them, for a float type T.

// `y`, unless the logarithm of `x` is infinite or NaN.
fn wyn_log_edges_T(x: T, y: T) -> T {
    let beyond = select(x, wyn_nan_T(), wyn_is_negative_T(x));
    let edge = select(beyond, -wyn_inf_T(), (x == 0.0) & wyn_is_finite_T(x));
    return select(edge, y, (x > 0.0) & wyn_is_finite_T(x));
}

// The builtin may lose all relative accuracy near 1.
fn wyn_log_T(x: T) -> T {
    let parts = wyn_log_parts_T(x);
    return wyn_log_edges_T(x, parts.x + parts.y * 0.6931471805599453);
}

fn wyn_log2_T(x: T) -> T {
    let parts = wyn_log_parts_T(x);
    return wyn_log_edges_T(x, parts.x * 1.4426950408889634 + parts.y);
}

// log10(2) is split so that its upper part times e is exact, which keeps powers of ten whole.
fn wyn_log10_T(x: T) -> T {
    let parts = wyn_log_parts_T(x);
    let small = wyn_settle_T(parts.x * 0.4342944819032518 + parts.y * 4.605038981195214e-6);
    return wyn_log_edges_T(x, small + parts.y * 0.301025390625);
}

// The second term restores what rounding 1 + x lost.
fn wyn_log1p_T(x: T) -> T {
    let u = wyn_settle_T(1.0 + x);
    let lost = (x - wyn_settle_T(u - 1.0)) / u;
    let y = wyn_log_T(u) + select(0.0, lost, (x > -1.0) & (x < 1e18));
    let is_unbounded = !wyn_is_finite_T(x) & !wyn_is_negative_T(x);
    return select(y, x, wyn_isnan_T(x) | is_unbounded | (wyn_abs_T(x) < 1e-18));
}

fn wyn_expm1_T(x: T) -> T {
    return select(wyn_exp_T(x) - 1.0, wyn_expm1_series_T(x), (wyn_abs_T(x) < 0.5));
}

// a^y, for a that is positive and finite. With a = m * 2^e, the product y * e is kept exact, so
// that only y * log2(m) brings an error.
fn wyn_pow_positive_T(a: T, exponent: T) -> T {
    let parts = wyn_log_parts_T(a);
    let y = clamp(exponent, -1e20, 1e20);
    let y_high = floor(y * 4096.0 + 0.5) / 4096.0;
    let exact = y_high * parts.y;
    let rest = wyn_settle_T(y - y_high) * parts.y + y * (parts.x * 1.4426950408889634);
    let n = clamp(floor(exact + rest + 0.5), -4000.0, 4000.0);
    let fraction = clamp(wyn_settle_T(exact - n) + wyn_settle_T(rest), -1.0, 1.0);
    return wyn_ldexp_T(wyn_exp2_T(fraction), i32(n));
}

// By squaring, for n below 32, so that 3^2 is 9 exactly.
fn wyn_pow_small_T(x: T, n: u32) -> T {
    let x2 = x * x;
    let x4 = x2 * x2;
    let x8 = x4 * x4;
    let low = select(1.0, x, (n & 1u) != 0u) * select(1.0, x2, (n & 2u) != 0u);
    let middle = select(1.0, x4, (n & 4u) != 0u) * select(1.0, x8, (n & 8u) != 0u);
    return low * middle * select(1.0, x8 * x8, (n & 16u) != 0u);
}

// |x|^y, with the sign of x if `is_odd`.
fn wyn_pow_signed_T(x: T, y: T, is_odd: bool) -> T {
    let a = wyn_abs_T(x);
    let at_edge = select(wyn_inf_T(), 0.0, (a == 0.0) == (y > 0.0));
    let general = select(at_edge, wyn_pow_positive_T(a, y), (a > 0.0) & wyn_is_finite_T(a));
    let product = wyn_pow_small_T(a, u32(wyn_abs_T(y)));
    let is_small = (wyn_abs_T(y) < 32.0) & (y == floor(y)) & (product > 1e-36) & (product < 1e36);
    let magnitude = select(general, select(product, 1.0 / product, (y < 0.0)), is_small);
    let signed = select(magnitude, wyn_copysign_T(magnitude, x), is_odd);
    let is_nan = wyn_isnan_T(x) | wyn_isnan_T(y);
    return select(select(signed, wyn_nan_T(), is_nan), 1.0, (y == 0.0) | (x == 1.0));
}

fn wyn_pow_T(x: T, y: T) -> T {
    let is_whole = y == floor(y);
    let power = wyn_pow_signed_T(x, y, is_whole & !(0.5 * y == floor(0.5 * y)));
    return select(power, wyn_nan_T(), (x < 0.0) & wyn_is_finite_T(x) & !is_whole);
}

fn wyn_powi_T(x: T, n: i32) -> T {
    return wyn_pow_signed_T(x, T(n), (n & 1i) != 0i);
}

// A step of Newton's method finishes the root.
fn wyn_cbrt_T(x: T) -> T {
    let a = wyn_abs_T(x);
    let y = wyn_exp2_T(wyn_log2_T(a) / 3.0);
    let root = y + wyn_settle_T(a / (y * y) - y) / 3.0;
    return select(x, wyn_copysign_T(root, x), (a > 0.0) & wyn_is_finite_T(x));
}

// e^a / 2, which is finite a little beyond where e^a is.
fn wyn_half_exp_T(a: T) -> T {
    let root = wyn_exp_T(0.5 * a);
    return wyn_settle_T(0.5 * root) * root;
}

fn wyn_sinh_T(x: T) -> T {
    let t = wyn_expm1_T(wyn_abs_T(x));
    let y = select(0.5 * (t + t / (t + 1.0)), wyn_half_exp_T(wyn_abs_T(x)), (wyn_abs_T(x) > 20.0));
    return select(wyn_copysign_T(y, x), x, (wyn_abs_T(x) < 1e-18));
}

fn wyn_cosh_T(x: T) -> T {
    let t = wyn_exp_T(wyn_abs_T(x));
    return select(0.5 * t + 0.5 / t, wyn_half_exp_T(wyn_abs_T(x)), (wyn_abs_T(x) > 20.0));
}

// ln(1 + near), or ln(2 * far) where `near` might have overflowed.
fn wyn_log_of_hyperbolic_T(near: T, far: T) -> T {
    let is_far = far > 1e9;
    let y = wyn_log1p_T(select(near, far - 1.0, is_far));
    return select(y, y + 0.6931471805599453, is_far);
}

fn wyn_asinh_T(x: T) -> T {
    let a = wyn_abs_T(x);
    return wyn_copysign_T(wyn_log_of_hyperbolic_T(a + a * a / (1.0 + sqrt(1.0 + a * a)), a), x);
}

fn wyn_acosh_T(x: T) -> T {
    let t = wyn_settle_T(x - 1.0);
    let y = wyn_log_of_hyperbolic_T(t + sqrt(t * (t + 2.0)), x);
    return select(wyn_nan_T(), y, (x >= 1.0) & !wyn_isnan_T(x));
}

fn wyn_atanh_T(x: T) -> T {
    let a = wyn_abs_T(x);
    let y = wyn_copysign_T(0.5 * wyn_log1p_T(2.0 * a / (1.0 - a)), x);
    return select(wyn_nan_T(), y, (a <= 1.0) & !wyn_isnan_T(x));
}

fn wyn_erf_T(x: T) -> T {
    let a = min(wyn_abs_T(x), 6.0);
    let far = 1.0 - wyn_exp_T(-a * a) * wyn_erfc_series_T((a - 2.0) / (a + 2.0));
    let y = select(far, a * wyn_erf_series_T(a * a), (a < 1.0));
    return select(wyn_copysign_T(y, x), x, wyn_isnan_T(x));
}
