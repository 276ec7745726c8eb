struct Params_1 {
	token: u32,
	two: u32,
	first_group_1: i32,
	value_1: i32,
	value_2: i32,
	size_1: i32,
	rounds_1: i32,
	first_check_1: i32,
}

struct Params_2 {
	token: u32,
	two: u32,
	value_1: i32,
	kept_at_1: i32,
	first_check_1: i32,
}

struct Params_3 {
	token: u32,
	two: u32,
	kept_1: i32,
	rounds_1: i32,
}

@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;

var<workgroup> broadcast_1: i32;

// filter_chunks at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> xs_1: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> partials_1: array<i32>;
var<workgroup> scan_grid_1: array<i32, 272>;
var<workgroup> scan_rows_1: array<i32, 17>;

@compute @workgroup_size(256)
fn main_filter_chunks_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let first_group_1 = params_1.first_group_1;
	let t_1 = params_1.value_1;
	let t_2 = params_1.value_2;
	let t_3 = t_2 >> 4u;
	let size_1 = params_1.size_1;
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
			let t_12 = t_11 * t_3;
			let t_13 = t_12 * 16i;
			let t_14 = max(min((size_1 - t_13), t_5), 0i);
			let t_15 = t_14 >> 10u;
			var v_1 = 0i;
			let t_16 = member_1 + (t_12 * 4i);
			var tile_1 = 0i;
			if tile_1 < t_15 { loop {
				let t_17 = v_1;
				let t_18 = xs_1[(t_16 + (tile_1 * 256i))];
				let t_19 = ((t_17 + select(0i, 1i, (0i < t_18.x))) + select(0i, 1i, (0i < t_18.y))) + select(0i, 1i, (0i < t_18.z));
				v_1 = t_19 + select(0i, 1i, (0i < t_18.w));
				continuing { tile_1++; break if tile_1 >= t_15; }
			} }
			let t_20 = v_1;
			let t_21 = t_15 * 1024i;
			let t_22 = (((t_6 + t_14) - t_21) + 255i) >> 8u;
			var v_2 = t_20;
			let t_23 = (member_1 + t_13) + t_21;
			var turn_1 = 0i;
			if turn_1 < t_22 { loop {
				let t_24 = v_2;
				let x_1 = xs_1[(t_23 + (turn_1 * 256i)) >> 2u][(t_23 + (turn_1 * 256i)) & 3i];
				v_2 = t_24 + select(0i, 1i, (0i < x_1));
				continuing { turn_1++; break if turn_1 >= t_22; }
			} }
			let t_25 = v_2;
			scan_grid_1[t_7] = t_25;
			workgroupBarrier();
			if t_8 {
				let t_26 = scan_grid_1[t_9];
				var v_3 = t_26;
				for (var column_1 = 1i; column_1 < 16i; column_1++) {
					let t_27 = v_3;
					let t_28 = scan_grid_1[t_9 + column_1];
					v_3 = t_27 + t_28;
				}
				let t_29 = v_3;
				scan_rows_1[member_1] = t_29;
			}
			workgroupBarrier();
			if t_10 {
				var v_4 = 0i;
				for (var row_1 = 0i; row_1 < 16i; row_1++) {
					let t_30 = v_4;
					let t_31 = scan_rows_1[row_1];
					v_4 = t_30 + t_31;
				}
				let t_32 = v_4;
				scan_rows_1[16i] = t_32;
			}
			workgroupBarrier();
			let t_33 = scan_rows_1[16i];
			if t_10 {
				partials_1[t_11] = t_33;
			}
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	wyn_check_loops(params_1.two, 1i);
	let first_check_1 = params_1.first_check_1;
	wyn_report(params_1.token, first_check_1);
}

// filter_combine at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<i32>;
@group(0) @binding(3) var<storage, read_write> prefixes_1: array<i32>;
var<workgroup> scan_grid_2: array<i32, 272>;
var<workgroup> scan_rows_2: array<i32, 17>;
var<workgroup> scan_rows_3: array<i32, 17>;
var<workgroup> scan_grid_3: array<i32, 272>;

@compute @workgroup_size(256)
fn main_filter_combine_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let member_1 = i32(wyn_member);
	let t_1 = params_2.value_1;
	let kept_at_1 = params_2.kept_at_1;
	let t_2 = (t_1 + 255i) >> 8u;
	var v_1 = 0i;
	var v_2 = 0i;
	let t_3 = t_1 - 1i;
	let t_4 = member_1 >> 4u;
	let t_5 = member_1 + t_4;
	let t_6 = member_1 * (-16i);
	let t_7 = member_1 * 17i;
	let t_8 = member_1 == 0i;
	let t_9 = (member_1 - (t_4 * 16i)) == 0i;
	var tile_1 = 0i;
	if tile_1 < t_2 { loop {
		let t_10 = v_1;
		let t_11 = v_2;
		let t_12 = tile_1 * 256i;
		let t_13 = member_1 + t_12;
		let i_1 = min(t_13, t_3);
		let t_14 = partials_2[i_1];
		let t_15 = min((t_1 - t_12), 256i);
		let t_16 = (t_15 + 15i) >> 4u;
		scan_grid_2[t_5] = t_14;
		scan_grid_3[t_5] = t_14;
		workgroupBarrier();
		if member_1 < t_16 {
			let t_17 = min((t_6 + t_15), 16i);
			let t_18 = scan_grid_2[t_7];
			let t_19 = scan_grid_3[t_7];
			var v_3 = t_18;
			var v_4 = t_19;
			var column_1 = 1i;
			if column_1 < t_17 { loop {
				let t_20 = v_3;
				let t_21 = v_4;
				let t_22 = t_7 + column_1;
				let t_23 = scan_grid_2[t_22];
				let t_24 = scan_grid_3[t_22];
				scan_grid_2[t_22] = t_20;
				scan_grid_3[t_22] = t_21;
				v_3 = t_20 + t_23;
				v_4 = t_21 + t_24;
				continuing { column_1++; break if column_1 >= t_17; }
			} }
			let t_25 = v_3;
			let t_26 = v_4;
			scan_rows_2[member_1] = t_25;
			scan_rows_3[member_1] = t_26;
		}
		workgroupBarrier();
		if t_8 {
			var v_5 = t_10;
			var v_6 = t_11;
			var row_1 = 0i;
			if row_1 < t_16 { loop {
				let t_27 = v_5;
				let t_28 = v_6;
				let t_29 = scan_rows_2[row_1];
				let t_30 = scan_rows_3[row_1];
				scan_rows_2[row_1] = t_27;
				scan_rows_3[row_1] = t_28;
				v_5 = t_27 + t_29;
				v_6 = t_28 + t_30;
				continuing { row_1++; break if row_1 >= t_16; }
			} }
			let t_31 = v_5;
			let t_32 = v_6;
			scan_rows_2[16i] = t_31;
			scan_rows_3[16i] = t_32;
		}
		workgroupBarrier();
		let t_33 = scan_rows_2[16i];
		let t_34 = scan_rows_3[16i];
		let t_35 = scan_rows_3[min(t_4, (t_16 - 1i))];
		let t_36 = scan_grid_3[t_5];
		let t_37 = select((t_35 + t_36), t_35, t_9);
		if t_13 < t_1 {
			prefixes_1[i_1] = t_14 + t_37;
		}
		v_1 = t_33;
		v_2 = t_34;
		continuing { tile_1++; break if tile_1 >= t_2; }
	} }
	let t_38 = v_1;
	workgroupBarrier();
	if t_8 {
		atomicStore(&wyn_state[kept_at_1], u32(t_38));
	}
	wyn_check_loops(params_2.two, 1i);
	let first_check_1 = params_2.first_check_1;
	wyn_report(params_2.token, first_check_1);
}

// filter at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_3: Params_1;
@group(0) @binding(2) var<storage, read> prefixes_2: array<i32>;
@group(0) @binding(3) var<storage, read> xs_2: array<vec4<i32>>;
@group(0) @binding(4) var<storage, read_write> result_1: array<i32>;
var<workgroup> scan_rows_4: array<i32, 33>;
var<workgroup> scan_grid_4: array<i32, 544>;
var<workgroup> kept_1: array<i32, 2048>;
var<workgroup> scan_rows_5: array<i32, 17>;
var<workgroup> scan_grid_5: array<i32, 272>;

@compute @workgroup_size(256)
fn main_filter_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let first_group_1 = params_3.first_group_1;
	let t_1 = params_3.value_1;
	let t_2 = params_3.value_2;
	let t_3 = t_2 >> 4u;
	let size_1 = params_3.size_1;
	let rounds_1 = params_3.rounds_1;
	let t_4 = (first_group_1 + group_1) * rounds_1;
	let t_5 = t_3 * 16i;
	let t_6 = member_1 >> 4u;
	let t_7 = member_1 + t_6;
	let t_8 = (member_1 + 256i) >> 4u;
	let t_9 = (member_1 + t_8) + 256i;
	let t_10 = member_1 < 32i;
	let t_11 = member_1 * 17i;
	let t_12 = member_1 == 0i;
	let t_13 = min(t_6, 31i);
	let t_14 = (member_1 - (t_6 * 16i)) == 0i;
	let t_15 = min(t_8, 31i);
	let t_16 = ((member_1 - (t_8 * 16i)) + 256i) == 0i;
	let t_17 = member_1 * (-1i);
	let t_18 = member_1 * 4i;
	let t_19 = member_1 * (-16i);
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let t_20 = t_4 + round_1;
		if t_20 < t_1 {
			let t_21 = t_20 * t_3;
			var v_1 = 0i;
			if t_20 == 0i {
				v_1 = 0i;
			} else {
				v_1 = prefixes_2[t_20 - 1i];
			}
			let t_22 = v_1;
			let t_23 = t_21 * 16i;
			let t_24 = select(0i, max(min((size_1 - t_23), t_5), 0i), (0i < ((t_22 * (-1i)) + prefixes_2[t_20])));
			if wyn_member == 0u { broadcast_1 = t_24; }
			let t_25 = workgroupUniformLoad(&broadcast_1);
			let t_26 = t_25 >> 11u;
			var v_2 = 0i;
			let t_27 = member_1 + (t_21 * 4i);
			let t_28 = member_1 + t_22;
			var tile_1 = 0i;
			if tile_1 < t_26 { loop {
				let t_29 = v_2;
				let t_30 = t_27 + (tile_1 * 512i);
				let t_31 = xs_2[t_30];
				let t_32 = 0i < t_31.x;
				let t_33 = 0i < t_31.y;
				let t_34 = 0i < t_31.z;
				let t_35 = 0i < t_31.w;
				let t_36 = xs_2[(t_30 + 256i)];
				let t_37 = 0i < t_36.x;
				let t_38 = 0i < t_36.y;
				let t_39 = 0i < t_36.z;
				let t_40 = 0i < t_36.w;
				let t_41 = select(0i, 1i, t_32);
				let t_42 = select(0i, 1i, t_33);
				let t_43 = select(0i, 1i, t_34);
				let t_44 = select(0i, 1i, t_37);
				let t_45 = select(0i, 1i, t_38);
				let t_46 = select(0i, 1i, t_39);
				scan_grid_4[t_7] = ((t_41 + t_42) + t_43) + select(0i, 1i, t_35);
				scan_grid_4[t_9] = ((t_44 + t_45) + t_46) + select(0i, 1i, t_40);
				workgroupBarrier();
				if t_10 {
					let t_47 = scan_grid_4[t_11];
					var v_3 = t_47;
					for (var column_1 = 1i; column_1 < 16i; column_1++) {
						let t_48 = v_3;
						let t_49 = t_11 + column_1;
						let t_50 = scan_grid_4[t_49];
						scan_grid_4[t_49] = t_48;
						v_3 = t_48 + t_50;
					}
					let t_51 = v_3;
					scan_rows_4[member_1] = t_51;
				}
				workgroupBarrier();
				if t_12 {
					var v_4 = t_29;
					for (var row_1 = 0i; row_1 < 32i; row_1++) {
						let t_52 = v_4;
						let t_53 = scan_rows_4[row_1];
						scan_rows_4[row_1] = t_52;
						v_4 = t_52 + t_53;
					}
					let t_54 = v_4;
					scan_rows_4[32i] = t_54;
				}
				workgroupBarrier();
				let t_55 = scan_rows_4[32i];
				let t_56 = scan_rows_4[t_13];
				let t_57 = scan_grid_4[t_7];
				let t_58 = select((t_56 + t_57), t_56, t_14);
				let t_59 = scan_rows_4[t_15];
				let t_60 = scan_grid_4[t_9];
				let t_61 = select((t_59 + t_60), t_59, t_16);
				let t_62 = t_41 + t_58;
				let t_63 = t_42 + t_62;
				let t_64 = t_43 + t_63;
				let t_65 = t_44 + t_61;
				let t_66 = t_45 + t_65;
				let t_67 = t_46 + t_66;
				if t_32 {
					kept_1[(t_29 * (-1i)) + t_58] = t_31.x;
				}
				if t_33 {
					kept_1[(t_29 * (-1i)) + t_62] = t_31.y;
				}
				if t_34 {
					kept_1[(t_29 * (-1i)) + t_63] = t_31.z;
				}
				if t_35 {
					kept_1[(t_29 * (-1i)) + t_64] = t_31.w;
				}
				if t_37 {
					kept_1[(t_29 * (-1i)) + t_61] = t_36.x;
				}
				if t_38 {
					kept_1[(t_29 * (-1i)) + t_65] = t_36.y;
				}
				if t_39 {
					kept_1[(t_29 * (-1i)) + t_66] = t_36.z;
				}
				if t_40 {
					kept_1[(t_29 * (-1i)) + t_67] = t_36.w;
				}
				workgroupBarrier();
				let t_68 = (((t_17 - t_29) + t_55) + 255i) >> 8u;
				let t_69 = t_28 + t_29;
				var turn_1 = 0i;
				if turn_1 < t_68 { loop {
					let t_70 = turn_1 * 256i;
					let t_71 = kept_1[member_1 + t_70];
					result_1[t_69 + t_70] = t_71;
					continuing { turn_1++; break if turn_1 >= t_68; }
				} }
				v_2 = t_55;
				continuing { tile_1++; break if tile_1 >= t_26; }
			} }
			let t_72 = v_2;
			let t_73 = t_26 * 2048i;
			let t_74 = t_25 - t_73;
			let t_75 = (t_74 + 1023i) >> 10u;
			var v_5 = t_72;
			let t_76 = t_18 + t_73;
			let t_77 = t_25 - 1i;
			var tile_2 = 0i;
			if tile_2 < t_75 { loop {
				let t_78 = v_5;
				let t_79 = tile_2 * 1024i;
				let t_80 = t_76 + t_79;
				let i_1 = min(t_80, t_77);
				let t_81 = t_80 + 1i;
				let i_2 = min(t_81, t_77);
				let t_82 = t_80 + 2i;
				let i_3 = min(t_82, t_77);
				let t_83 = t_80 + 3i;
				let i_4 = min(t_83, t_77);
				let x_1 = xs_2[(t_23 + i_1) >> 2u][(t_23 + i_1) & 3i];
				let x_2 = xs_2[(t_23 + i_2) >> 2u][(t_23 + i_2) & 3i];
				let x_3 = xs_2[(t_23 + i_3) >> 2u][(t_23 + i_3) & 3i];
				let x_4 = xs_2[(t_23 + i_4) >> 2u][(t_23 + i_4) & 3i];
				let t_84 = 0i < x_1;
				let t_85 = 0i < x_2;
				let t_86 = 0i < x_3;
				let t_87 = 0i < x_4;
				let t_88 = t_81 < t_25;
				let t_89 = t_82 < t_25;
				let t_90 = t_83 < t_25;
				let t_91 = select(0i, 1i, t_84);
				let t_92 = select(0i, 1i, t_85);
				let t_93 = select(t_91, (t_91 + t_92), t_88);
				let t_94 = select(0i, 1i, t_86);
				let t_95 = select(t_93, (t_93 + t_94), t_89);
				let t_96 = min(((((t_74 - t_79) - 1i) >> 2u) + 1i), 256i);
				let t_97 = (t_96 + 15i) >> 4u;
				scan_grid_5[t_7] = select(t_95, (t_95 + select(0i, 1i, t_87)), t_90);
				workgroupBarrier();
				if member_1 < t_97 {
					let t_98 = min((t_19 + t_96), 16i);
					let t_99 = scan_grid_5[t_11];
					var v_6 = t_99;
					var column_2 = 1i;
					if column_2 < t_98 { loop {
						let t_100 = v_6;
						let t_101 = t_11 + column_2;
						let t_102 = scan_grid_5[t_101];
						scan_grid_5[t_101] = t_100;
						v_6 = t_100 + t_102;
						continuing { column_2++; break if column_2 >= t_98; }
					} }
					let t_103 = v_6;
					scan_rows_5[member_1] = t_103;
				}
				workgroupBarrier();
				if t_12 {
					var v_7 = t_78;
					var row_2 = 0i;
					if row_2 < t_97 { loop {
						let t_104 = v_7;
						let t_105 = scan_rows_5[row_2];
						scan_rows_5[row_2] = t_104;
						v_7 = t_104 + t_105;
						continuing { row_2++; break if row_2 >= t_97; }
					} }
					let t_106 = v_7;
					scan_rows_5[16i] = t_106;
				}
				workgroupBarrier();
				let t_107 = scan_rows_5[16i];
				let t_108 = scan_rows_5[min(t_6, (t_97 - 1i))];
				let t_109 = scan_grid_5[t_7];
				let t_110 = select((t_108 + t_109), t_108, t_14);
				let t_111 = t_91 + t_110;
				let t_112 = t_92 + t_111;
				let t_113 = t_94 + t_112;
				if t_80 < t_25 {
					if t_84 {
						result_1[t_22 + t_110] = x_1;
					}
				}
				if t_88 {
					if t_85 {
						result_1[t_22 + t_111] = x_2;
					}
				}
				if t_89 {
					if t_86 {
						result_1[t_22 + t_112] = x_3;
					}
				}
				if t_90 {
					if t_87 {
						result_1[t_22 + t_113] = x_4;
					}
				}
				v_5 = t_107;
				continuing { tile_2++; break if tile_2 >= t_75; }
			} }
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	wyn_check_loops(params_3.two, 1i);
	let first_check_1 = params_3.first_check_1;
	wyn_report(params_3.token, first_check_1);
}

// map at line 3: a thread for each element
@group(0) @binding(0) var<uniform> params_4: Params_3;
@group(0) @binding(2) var<storage, read> array_1: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> result_2: array<vec4<i32>>;

@compute @workgroup_size(256)
fn main_map_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let kept_2 = params_4.kept_1;
	let rounds_1 = params_4.rounds_1;
	let t_1 = member_1 + ((group_1 * rounds_1) * 256i);
	let t_2 = kept_2 >> 2u;
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let tile_1 = t_1 + (round_1 * 256i);
		if tile_1 < t_2 {
			let t_3 = array_1[tile_1];
			result_2[tile_1] = vec4(t_3.x * t_3.x, t_3.y * t_3.y, t_3.z * t_3.z, t_3.w * t_3.w);
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	if ((group_1 * 256i) + member_1) < 1i {
		let t_4 = ((group_1 * 1024i) + (member_1 * 4i)) + (t_2 * 4i);
		let t_5 = min((t_4 + 4i), kept_2);
		var i_1 = t_4;
		if i_1 < t_5 { loop {
			let x_1 = array_1[(i_1) >> 2u][(i_1) & 3i];
			result_2[(i_1) >> 2u][(i_1) & 3i] = x_1 * x_1;
			continuing { i_1++; break if i_1 >= t_5; }
		} }
	}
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
