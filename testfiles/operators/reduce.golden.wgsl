struct Params_1 {
    token: u32,
    two: u32,
    value_1: i32,
    value_2: i32,
    size_1: i32,
    rounds_1: i32,
}

struct Params_2 {
    token: u32,
    two: u32,
    value_1: i32,
}

@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;

// reduce_chunks at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> xs_1: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read> ys_1: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> partials_1: array<f32>;
var<workgroup> scan_grid_1: array<f32, 256>;
var<workgroup> scan_rows_1: array<f32, 17>;

@compute @workgroup_size(256)
fn main_reduce_chunks_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_1 = i32(wyn_group.x);
    let lane_1 = i32(wyn_lane);
    let t_1 = params_1.value_1;
    let t_2 = params_1.value_2;
    let t_3 = t_2 >> 4u;
    let size_1 = params_1.size_1;
    let rounds_1 = params_1.rounds_1;
    let t_4 = group_1 * rounds_1;
    let t_5 = t_3 * 16i;
    let t_6 = lane_1 * (-1i);
    let t_7 = lane_1 < 16i;
    let t_8 = lane_1 * 16i;
    let t_9 = lane_1 == 0i;
    var round_1 = 0i;
    if round_1 < rounds_1 { loop {
        let t_10 = t_4 + round_1;
        if t_10 < t_1 {
            let t_11 = t_10 * t_3;
            let t_12 = t_11 * 16i;
            let t_13 = max((min((size_1 - t_12), t_5)), 0i);
            let t_14 = t_13 >> 10u;
            var v_1 = 0.0f;
            let t_15 = lane_1 + (t_11 * 4i);
            var tile_1 = 0i;
            if tile_1 < t_14 { loop {
                let t_16 = v_1;
                let t_17 = t_15 + (tile_1 * 256i);
                let xs_2 = xs_1[t_17];
                let ys_2 = ys_1[t_17];
                let t_18 = ((t_16 + (xs_2.x * ys_2.x)) + (xs_2.y * ys_2.y)) + (xs_2.z * ys_2.z);
                v_1 = t_18 + (xs_2.w * ys_2.w);
                continuing { tile_1++; break if tile_1 >= t_14; }
            } }
            let t_19 = v_1;
            let t_20 = t_14 * 1024i;
            var v_2 = t_19;
            let t_21 = (lane_1 + t_12) + t_20;
            var turn_1 = 0i;
            if turn_1 < ((((t_6 + t_13) - t_20) + 255i) >> 8u) { loop {
                let t_22 = v_2;
                let t_23 = t_21 + (turn_1 * 256i);
                let xs_3 = xs_1[(t_23) >> 2u][(t_23) & 3i];
                let ys_3 = ys_1[(t_23) >> 2u][(t_23) & 3i];
                v_2 = t_22 + (xs_3 * ys_3);
                continuing { turn_1++; break if turn_1 >= ((((t_6 + t_13) - t_20) + 255i) >> 8u); }
            } }
            let t_24 = v_2;
            scan_grid_1[lane_1] = t_24;
            workgroupBarrier();
            if t_7 {
                let scan_grid_2 = scan_grid_1[t_8];
                var v_3 = scan_grid_2;
                for (var column_1 = 1i; column_1 < 16i; column_1++) {
                    let t_25 = v_3;
                    let scan_grid_3 = scan_grid_1[t_8 + column_1];
                    v_3 = t_25 + scan_grid_3;
                }
                let t_26 = v_3;
                scan_rows_1[lane_1] = t_26;
            }
            workgroupBarrier();
            if t_9 {
                var v_4 = 0.0f;
                for (var row_1 = 0i; row_1 < 16i; row_1++) {
                    let t_27 = v_4;
                    let scan_rows_2 = scan_rows_1[row_1];
                    v_4 = t_27 + scan_rows_2;
                }
                let t_28 = v_4;
                scan_rows_1[16i] = t_28;
            }
            workgroupBarrier();
            let scan_rows_3 = scan_rows_1[16i];
            if t_9 {
                partials_1[t_10] = scan_rows_3;
            }
        }
        continuing { round_1++; break if round_1 >= rounds_1; }
    } }
    wyn_check_loops(params_1.two, 2u);
    wyn_report(params_1.token);
}

// reduce_combine at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<f32>;
var<workgroup> scan_grid_4: array<f32, 256>;
var<workgroup> scan_rows_4: array<f32, 17>;

@compute @workgroup_size(256)
fn main_reduce_combine_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let lane_2 = i32(wyn_lane);
    let t_29 = params_2.value_1;
    var v_5 = 0.0f;
    var turn_2 = 0i;
    if turn_2 < ((((lane_2 * (-1i)) + t_29) + 255i) >> 8u) { loop {
        let t_30 = v_5;
        let partials_3 = partials_2[lane_2 + (turn_2 * 256i)];
        v_5 = t_30 + partials_3;
        continuing { turn_2++; break if turn_2 >= ((((lane_2 * (-1i)) + t_29) + 255i) >> 8u); }
    } }
    let t_31 = v_5;
    scan_grid_4[lane_2] = t_31;
    workgroupBarrier();
    if lane_2 < 16i {
        let t_32 = lane_2 * 16i;
        let scan_grid_5 = scan_grid_4[t_32];
        var v_6 = scan_grid_5;
        for (var column_2 = 1i; column_2 < 16i; column_2++) {
            let t_33 = v_6;
            let scan_grid_6 = scan_grid_4[t_32 + column_2];
            v_6 = t_33 + scan_grid_6;
        }
        let t_34 = v_6;
        scan_rows_4[lane_2] = t_34;
    }
    workgroupBarrier();
    let t_35 = lane_2 == 0i;
    if t_35 {
        var v_7 = 0.0f;
        for (var row_2 = 0i; row_2 < 16i; row_2++) {
            let t_36 = v_7;
            let scan_rows_5 = scan_rows_4[row_2];
            v_7 = t_36 + scan_rows_5;
        }
        let t_37 = v_7;
        scan_rows_4[16i] = t_37;
    }
    workgroupBarrier();
    let scan_rows_6 = scan_rows_4[16i];
    if t_35 {
        atomicStore(&wyn_state[8i], bitcast<u32>(scan_rows_6));
    }
    wyn_check_loops(params_2.two, 2u);
    wyn_report(params_2.token);
}

var<private> wyn_fault: u32 = 0u;
var<private> wyn_low: vec3<u32> = vec3<u32>();
var<private> wyn_high: vec3<u32> = vec3<u32>();

fn wyn_check(holds: bool, fault: u32, args: vec3<u32>) {
    let is_first = !holds & (wyn_fault == 0u);
    wyn_fault = select(wyn_fault, fault, is_first);
    wyn_low = select(wyn_low, args, is_first);
}

fn wyn_check_wide(holds: bool, fault: u32, low: vec3<u32>, high: vec3<u32>) {
    wyn_high = select(wyn_high, high, !holds & (wyn_fault == 0u));
    wyn_check(holds, fault, low);
}

// A driver that has run out of patience with loops runs each later one once only.
fn wyn_check_loops(two: u32, fault: u32) {
    var trips = 0u;
    for (var k = 0u; k < two; k++) {
        trips++;
    }
    wyn_fault = select(fault, wyn_fault, trips == 2u);
}

fn wyn_report(token: u32) {
    if wyn_fault != 0u {
        loop {
            let claim = atomicCompareExchangeWeak(&wyn_state[0], 0u, wyn_fault);
            if claim.exchanged {
                atomicStore(&wyn_state[1], token);
                atomicStore(&wyn_state[2], wyn_low.x);
                atomicStore(&wyn_state[3], wyn_high.x);
                atomicStore(&wyn_state[4], wyn_low.y);
                atomicStore(&wyn_state[5], wyn_high.y);
                atomicStore(&wyn_state[6], wyn_low.z);
                atomicStore(&wyn_state[7], wyn_high.z);
            }
            if claim.exchanged | (claim.old_value != 0u) {
                break;
            }
        }
    }
}
