// Circular functions for a float type T. WGSL promises little of its own, and only within ±π.

// r and k, where x = r + k * π/2 and |r| is at most about π/4. Only k modulo 4 is meant.
// π/2 is taken off in parts, of which all but the last are short enough to multiply exactly.
fn wyn_reduce_angle_T(x: T) -> vec2<T> {
    if wyn_abs_T(x) >= wyn_large_angle_T {
        let far = wyn_reduce_large_angle_T(wyn_settle_T(wyn_abs_T(x)));
        return select(far, -far, (x < 0.0));
    }
    let k = floor(x * 0.6366197723675814 + 0.5);
    let first = wyn_settle_T(x - k * wyn_half_pi_T.x);
    let second = wyn_settle_T(first - k * wyn_half_pi_T.y);
    let third = wyn_settle_T(second - k * wyn_half_pi_T.z);
    return vec2(third - k * wyn_half_pi_T.w, k);
}

// sin(r + quadrant * π/2)
fn wyn_sin_in_quadrant_T(r: T, quadrant: i32) -> T {
    let y = select(wyn_sin_series_T(r), wyn_cos_series_T(r), (quadrant & 1i) != 0i);
    return select(y, -y, (quadrant & 2i) != 0i);
}

fn wyn_sin_T(x: T) -> T {
    let angle = wyn_reduce_angle_T(x);
    return select(wyn_nan_T(), wyn_sin_in_quadrant_T(angle.x, i32(angle.y)), wyn_is_finite_T(x));
}

fn wyn_cos_T(x: T) -> T {
    let angle = wyn_reduce_angle_T(x);
    let y = wyn_sin_in_quadrant_T(angle.x, i32(angle.y) + 1i);
    return select(wyn_nan_T(), y, wyn_is_finite_T(x));
}

fn wyn_tan_T(x: T) -> T {
    let angle = wyn_reduce_angle_T(x);
    let k = i32(angle.y);
    let y = wyn_sin_in_quadrant_T(angle.x, k) / wyn_sin_in_quadrant_T(angle.x, k + 1i);
    return select(wyn_nan_T(), y, wyn_is_finite_T(x));
}

// The angle within the first octant, mirrored into the right one.
fn wyn_atan2_T(y: T, x: T) -> T {
    let low = min(wyn_abs_T(x), wyn_abs_T(y));
    let high = max(wyn_abs_T(x), wyn_abs_T(y));
    let slope = select(select(low / high, 1.0, low == high), 0.0, high == 0.0);
    let is_steep = slope > 0.41421356237309503;
    let series = wyn_atan_series_T(select(slope, (slope - 1.0) / (slope + 1.0), is_steep));
    let octant = select(series, series + 0.7853981633974483, is_steep);
    let quadrant = select(octant, 1.5707963267948966 - octant, (wyn_abs_T(y) > wyn_abs_T(x)));
    let angle = select(quadrant, 3.141592653589793 - quadrant, wyn_is_negative_T(x));
    return select(wyn_copysign_T(angle, y), wyn_nan_T(), wyn_isnan_T(x) | wyn_isnan_T(y));
}

fn wyn_atan_T(x: T) -> T {
    return wyn_atan2_T(x, 1.0);
}

fn wyn_asin_T(x: T) -> T {
    return wyn_atan2_T(x, sqrt((1.0 - x) * (1.0 + x)));
}

fn wyn_acos_T(x: T) -> T {
    return wyn_atan2_T(sqrt((1.0 - x) * (1.0 + x)), x);
}
