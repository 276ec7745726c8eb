struct Params_1 {
	token: u32,
	two: u32,
	first_group_1: i32,
	value_1: i32,
	size_1: i32,
	value_2: i32,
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

// sum_chunks at line 1: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> xs_1: array<f32>;
@group(0) @binding(3) var<storage, read_write> xs_2: array<f32>;
@group(0) @binding(4) var<storage, read_write> partials_1: array<f32>;
var<workgroup> scan_grid_1: array<f32, 272>;
var<workgroup> scan_rows_1: array<f32, 17>;

@compute @workgroup_size(256)
fn main_sum_chunks_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let first_group_1 = params_1.first_group_1;
	let t_1 = params_1.value_1;
	let size_1 = params_1.size_1;
	let t_2 = params_1.value_2;
	let t_3 = t_2 >> 4u;
	let rounds_1 = params_1.rounds_1;
	let t_4 = (first_group_1 + group_1) * rounds_1;
	let t_5 = t_3 * 16i;
	let t_6 = member_1 * (-1i);
	let t_7 = member_1 + (member_1 >> 4u);
	let t_8 = member_1 < 16i;
	let t_9 = member_1 * 17i;
	let t_10 = member_1 == 0i;
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let t_11 = t_4 + round_1;
		if t_11 < t_1 {
			let t_12 = (t_11 * t_3) * 16i;
			let t_13 = max(min((size_1 - t_12), t_5), 0i);
			let t_14 = t_13 >> 10u;
			var v_1 = 0.0f;
			let t_15 = member_1 + t_12;
			var tile_1 = 0i;
			if tile_1 < t_14 { loop {
				let t_16 = v_1;
				let t_17 = t_15 + (tile_1 * 1024i);
				let x_1 = xs_1[t_17];
				let t_18 = t_17 + 256i;
				let x_2 = xs_1[t_18];
				let t_19 = t_17 + 512i;
				let x_3 = xs_1[t_19];
				let t_20 = t_17 + 768i;
				let x_4 = xs_1[t_20];
				let t_21 = x_1 * x_1;
				let t_22 = x_2 * x_2;
				let t_23 = x_3 * x_3;
				let t_24 = x_4 * x_4;
				xs_2[t_17] = (t_21 + t_21) + t_21;
				xs_2[t_18] = (t_22 + t_22) + t_22;
				xs_2[t_19] = (t_23 + t_23) + t_23;
				xs_2[t_20] = (t_24 + t_24) + t_24;
				v_1 = (((t_16 + (t_21 * x_1)) + (t_22 * x_2)) + (t_23 * x_3)) + (t_24 * x_4);
				continuing { tile_1++; break if tile_1 >= t_14; }
			} }
			let t_25 = v_1;
			let t_26 = t_14 * 1024i;
			let t_27 = (((t_6 + t_13) - t_26) + 255i) >> 8u;
			var v_2 = t_25;
			let t_28 = t_15 + t_26;
			var turn_1 = 0i;
			if turn_1 < t_27 { loop {
				let t_29 = v_2;
				let t_30 = t_28 + (turn_1 * 256i);
				let x_5 = xs_1[t_30];
				let t_31 = x_5 * x_5;
				xs_2[t_30] = (t_31 + t_31) + t_31;
				v_2 = t_29 + (t_31 * x_5);
				continuing { turn_1++; break if turn_1 >= t_27; }
			} }
			let t_32 = v_2;
			scan_grid_1[t_7] = t_32;
			workgroupBarrier();
			if t_8 {
				let t_33 = scan_grid_1[t_9];
				var v_3 = t_33;
				for (var column_1 = 1i; column_1 < 16i; column_1++) {
					let t_34 = v_3;
					let t_35 = scan_grid_1[t_9 + column_1];
					v_3 = t_34 + t_35;
				}
				let t_36 = v_3;
				scan_rows_1[member_1] = t_36;
			}
			workgroupBarrier();
			if t_10 {
				var v_4 = 0.0f;
				for (var row_1 = 0i; row_1 < 16i; row_1++) {
					let t_37 = v_4;
					let t_38 = scan_rows_1[row_1];
					v_4 = t_37 + t_38;
				}
				let t_39 = v_4;
				scan_rows_1[16i] = t_39;
			}
			workgroupBarrier();
			let t_40 = scan_rows_1[16i];
			if t_10 {
				partials_1[t_11] = t_40;
			}
			workgroupBarrier();
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	wyn_check_loops(params_1.two, 1i);
	let first_check_1 = params_1.first_check_1;
	wyn_report(params_1.token, first_check_1);
}

// sum_combine at line 1: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<f32>;
var<workgroup> scan_grid_2: array<f32, 272>;
var<workgroup> scan_rows_2: array<f32, 17>;

@compute @workgroup_size(256)
fn main_sum_combine_1(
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
