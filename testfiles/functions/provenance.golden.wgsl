struct Params_1 {
	token: u32,
	two: u32,
	first_group_1: i32,
	value_1: i32,
	value_2: i32,
	value_3: i32,
	gain_1: f32,
	rounds_1: i32,
	first_check_1: i32,
}

struct Params_2 {
	token: u32,
	two: u32,
	value_1: i32,
	scalar_at_1: i32,
	first_check_1: i32,
}

@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;

// reduce_chunks at line 6: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> samples_1: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> partials_1: array<f32>;
var<workgroup> scan_grid_1: array<f32, 272>;
var<workgroup> scan_rows_1: array<f32, 17>;

@compute @workgroup_size(256)
fn main_reduce_chunks_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let first_group_1 = params_1.first_group_1;
	let t_1 = params_1.value_1;
	let t_2 = params_1.value_2;
	let t_3 = t_2 >> 4u;
	let t_4 = params_1.value_3;
	let gain_1 = params_1.gain_1;
	let rounds_1 = params_1.rounds_1;
	let t_5 = (first_group_1 + group_1) * rounds_1;
	let t_6 = t_3 * 16i;
	let t_7 = member_1 * (-1i);
	let t_8 = member_1 + (member_1 >> 4u);
	let t_9 = member_1 < 16i;
	let t_10 = member_1 * 17i;
	let t_11 = member_1 == 0i;
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let t_12 = t_5 + round_1;
		if t_12 < t_1 {
			let t_13 = t_12 * t_3;
			let t_14 = t_13 * 16i;
			let t_15 = max(min((t_4 - t_14), t_6), 0i);
			let t_16 = t_15 >> 10u;
			var v_1 = 0.0f;
			let t_17 = member_1 + (t_13 * 4i);
			var tile_1 = 0i;
			if tile_1 < t_16 { loop {
				let t_18 = v_1;
				let t_19 = t_17 + (tile_1 * 256i);
				let t_20 = samples_1[t_19];
				let t_21 = samples_1[(t_19 + 1i)];
				let x_1 = gain_1 * t_20.y;
				let x_2 = gain_1 * t_20.z;
				let x_3 = gain_1 * t_20.w;
				let x_4 = gain_1 * t_21.x;
				v_1 = (((t_18 + (x_1 * x_1)) + (x_2 * x_2)) + (x_3 * x_3)) + (x_4 * x_4);
				continuing { tile_1++; break if tile_1 >= t_16; }
			} }
			let t_22 = v_1;
			let t_23 = t_16 * 1024i;
			let t_24 = (((t_7 + t_15) - t_23) + 255i) >> 8u;
			var v_2 = t_22;
			let t_25 = (member_1 + t_14) + t_23;
			var turn_1 = 0i;
			if turn_1 < t_24 { loop {
				let t_26 = v_2;
				let x_5 = samples_1[((t_25 + (turn_1 * 256i)) + 1i) >> 2u][((t_25 + (turn_1 * 256i)) + 1i) & 3i];
				let x_6 = gain_1 * x_5;
				v_2 = t_26 + (x_6 * x_6);
				continuing { turn_1++; break if turn_1 >= t_24; }
			} }
			let t_27 = v_2;
			scan_grid_1[t_8] = t_27;
			workgroupBarrier();
			if t_9 {
				let t_28 = scan_grid_1[t_10];
				var v_3 = t_28;
				for (var column_1 = 1i; column_1 < 16i; column_1++) {
					let t_29 = v_3;
					let t_30 = scan_grid_1[t_10 + column_1];
					v_3 = t_29 + t_30;
				}
				let t_31 = v_3;
				scan_rows_1[member_1] = t_31;
			}
			workgroupBarrier();
			if t_11 {
				var v_4 = 0.0f;
				for (var row_1 = 0i; row_1 < 16i; row_1++) {
					let t_32 = v_4;
					let t_33 = scan_rows_1[row_1];
					v_4 = t_32 + t_33;
				}
				let t_34 = v_4;
				scan_rows_1[16i] = t_34;
			}
			workgroupBarrier();
			let t_35 = scan_rows_1[16i];
			if t_11 {
				partials_1[t_12] = t_35;
			}
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	wyn_check_loops(params_1.two, 1i);
	let first_check_1 = params_1.first_check_1;
	wyn_report(params_1.token, first_check_1);
}

// reduce_combine at line 6: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<f32>;
var<workgroup> scan_grid_2: array<f32, 272>;
var<workgroup> scan_rows_2: array<f32, 17>;

@compute @workgroup_size(256)
fn main_reduce_combine_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let member_1 = i32(wyn_member);
	let t_1 = params_2.value_1;
	let scalar_at_1 = params_2.scalar_at_1;
	let t_2 = (((member_1 * (-1i)) + t_1) + 255i) >> 8u;
	var v_1 = 0.0f;
	var turn_1 = 0i;
	if turn_1 < t_2 { loop {
		let t_3 = v_1;
		v_1 = t_3 + partials_2[member_1 + (turn_1 * 256i)];
		continuing { turn_1++; break if turn_1 >= t_2; }
	} }
	let t_4 = v_1;
	scan_grid_2[member_1 + (member_1 >> 4u)] = t_4;
	workgroupBarrier();
	if member_1 < 16i {
		let t_5 = member_1 * 17i;
		let t_6 = scan_grid_2[t_5];
		var v_2 = t_6;
		for (var column_1 = 1i; column_1 < 16i; column_1++) {
			let t_7 = v_2;
			let t_8 = scan_grid_2[t_5 + column_1];
			v_2 = t_7 + t_8;
		}
		let t_9 = v_2;
		scan_rows_2[member_1] = t_9;
	}
	workgroupBarrier();
	let t_10 = member_1 == 0i;
	if t_10 {
		var v_3 = 0.0f;
		for (var row_1 = 0i; row_1 < 16i; row_1++) {
			let t_11 = v_3;
			let t_12 = scan_rows_2[row_1];
			v_3 = t_11 + t_12;
		}
		let t_13 = v_3;
		scan_rows_2[16i] = t_13;
	}
	workgroupBarrier();
	let t_14 = scan_rows_2[16i];
	if t_10 {
		atomicStore(&wyn_state[scalar_at_1], bitcast<u32>(t_14));
	}
	wyn_check_loops(params_2.two, 1i);
	let first_check_1 = params_2.first_check_1;
	wyn_report(params_2.token, first_check_1);
}

var<private> wyn_fault: i32 = 0i;
var<private> wyn_low: vec3<u32> = vec3<u32>();
var<private> wyn_high: vec3<u32> = vec3<u32>();

fn wyn_check(holds: bool, fault: i32, args: vec3<u32>) {
	let is_first = !holds & (wyn_fault == 0i);
	wyn_fault = select(wyn_fault, fault, is_first);
	wyn_low = select(wyn_low, args, is_first);
}

fn wyn_check_wide(holds: bool, fault: i32, low: vec3<u32>, high: vec3<u32>) {
	wyn_high = select(wyn_high, high, !holds & (wyn_fault == 0i));
	wyn_check(holds, fault, low);
}

// A driver that has run out of patience with loops runs each later one once only.
fn wyn_check_loops(two: u32, fault: i32) {
	var trips = 0u;
	for (var k = 0u; k < two; k++) {
		trips++;
	}
	wyn_fault = select(fault, wyn_fault, trips == 2u);
}

fn wyn_report(token: u32, first_check: i32) {
	if wyn_fault != 0i {
		loop {
			let claim = atomicCompareExchangeWeak(&wyn_state[0], 0u, u32(first_check + wyn_fault));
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
