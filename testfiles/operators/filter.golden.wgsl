struct Params_1 {
	token: u32,
	two: u32,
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
var<workgroup> scan_grid_1: array<i32, 256>;
var<workgroup> scan_rows_1: array<i32, 17>;

@compute @workgroup_size(256)
fn main_filter_chunks_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let t_1 = params_1.value_1;
	let t_2 = params_1.value_2;
	let t_3 = t_2 >> 4u;
	let size_1 = params_1.size_1;
	let rounds_1 = params_1.rounds_1;
	let t_4 = group_1 * rounds_1;
	let t_5 = t_3 * 16i;
	let t_6 = member_1 * (-1i);
	let t_7 = member_1 < 16i;
	let t_8 = member_1 * 16i;
	let t_9 = member_1 == 0i;
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let t_10 = t_4 + round_1;
		if t_10 < t_1 {
			let t_11 = t_10 * t_3;
			let t_12 = t_11 * 16i;
			let t_13 = max(min((size_1 - t_12), t_5), 0i);
			let t_14 = t_13 >> 10u;
			var v_1 = 0i;
			let t_15 = member_1 + (t_11 * 4i);
			var tile_1 = 0i;
			if tile_1 < t_14 { loop {
				let t_16 = v_1;
				let t_17 = xs_1[(t_15 + (tile_1 * 256i))];
				let t_18 = ((t_16 + select(0i, 1i, (0i < t_17.x))) + select(0i, 1i, (0i < t_17.y))) + select(0i, 1i, (0i < t_17.z));
				v_1 = t_18 + select(0i, 1i, (0i < t_17.w));
				continuing { tile_1++; break if tile_1 >= t_14; }
			} }
			let t_19 = v_1;
			let t_20 = t_14 * 1024i;
			let t_21 = (((t_6 + t_13) - t_20) + 255i) >> 8u;
			var v_2 = t_19;
			let t_22 = (member_1 + t_12) + t_20;
			var turn_1 = 0i;
			if turn_1 < t_21 { loop {
				let t_23 = v_2;
				let x_1 = xs_1[(t_22 + (turn_1 * 256i)) >> 2u][(t_22 + (turn_1 * 256i)) & 3i];
				v_2 = t_23 + select(0i, 1i, (0i < x_1));
				continuing { turn_1++; break if turn_1 >= t_21; }
			} }
			let t_24 = v_2;
			scan_grid_1[member_1] = t_24;
			workgroupBarrier();
			if t_7 {
				let t_25 = scan_grid_1[t_8];
				var v_3 = t_25;
				for (var column_1 = 1i; column_1 < 16i; column_1++) {
					let t_26 = v_3;
					let t_27 = scan_grid_1[t_8 + column_1];
					v_3 = t_26 + t_27;
				}
				let t_28 = v_3;
				scan_rows_1[member_1] = t_28;
			}
			workgroupBarrier();
			if t_9 {
				var v_4 = 0i;
				for (var row_1 = 0i; row_1 < 16i; row_1++) {
					let t_29 = v_4;
					let t_30 = scan_rows_1[row_1];
					v_4 = t_29 + t_30;
				}
				let t_31 = v_4;
				scan_rows_1[16i] = t_31;
			}
			workgroupBarrier();
			let t_32 = scan_rows_1[16i];
			if t_9 {
				partials_1[t_10] = t_32;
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
var<workgroup> scan_grid_2: array<i32, 256>;
var<workgroup> scan_rows_2: array<i32, 17>;
var<workgroup> scan_rows_3: array<i32, 17>;
var<workgroup> scan_grid_3: array<i32, 256>;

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
	let t_4 = member_1 * (-16i);
	let t_5 = member_1 * 16i;
	let t_6 = member_1 == 0i;
	let t_7 = member_1 >> 4u;
	let t_8 = (member_1 & 15i) == 0i;
	var tile_1 = 0i;
	if tile_1 < t_2 { loop {
		let t_9 = v_1;
		let t_10 = v_2;
		let t_11 = tile_1 * 256i;
		let t_12 = member_1 + t_11;
		let i_1 = min(t_12, t_3);
		let t_13 = partials_2[i_1];
		let t_14 = min((t_1 - t_11), 256i);
		let t_15 = (t_14 + 15i) >> 4u;
		scan_grid_2[member_1] = t_13;
		scan_grid_3[member_1] = t_13;
		workgroupBarrier();
		if member_1 < t_15 {
			let t_16 = min((t_4 + t_14), 16i);
			let t_17 = scan_grid_2[t_5];
			let t_18 = scan_grid_3[t_5];
			var v_3 = t_17;
			var v_4 = t_18;
			var column_1 = 1i;
			if column_1 < t_16 { loop {
				let t_19 = v_3;
				let t_20 = v_4;
				let t_21 = t_5 + column_1;
				let t_22 = scan_grid_2[t_21];
				let t_23 = scan_grid_3[t_21];
				scan_grid_2[t_21] = t_19;
				scan_grid_3[t_21] = t_20;
				v_3 = t_19 + t_22;
				v_4 = t_20 + t_23;
				continuing { column_1++; break if column_1 >= t_16; }
			} }
			let t_24 = v_3;
			let t_25 = v_4;
			scan_rows_2[member_1] = t_24;
			scan_rows_3[member_1] = t_25;
		}
		workgroupBarrier();
		if t_6 {
			var v_5 = t_9;
			var v_6 = t_10;
			var row_1 = 0i;
			if row_1 < t_15 { loop {
				let t_26 = v_5;
				let t_27 = v_6;
				let t_28 = scan_rows_2[row_1];
				let t_29 = scan_rows_3[row_1];
				scan_rows_2[row_1] = t_26;
				scan_rows_3[row_1] = t_27;
				v_5 = t_26 + t_28;
				v_6 = t_27 + t_29;
				continuing { row_1++; break if row_1 >= t_15; }
			} }
			let t_30 = v_5;
			let t_31 = v_6;
			scan_rows_2[16i] = t_30;
			scan_rows_3[16i] = t_31;
		}
		workgroupBarrier();
		let t_32 = scan_rows_2[16i];
		let t_33 = scan_rows_3[16i];
		let t_34 = scan_rows_3[min(t_7, (t_15 - 1i))];
		let t_35 = scan_grid_3[member_1];
		let t_36 = select((t_34 + t_35), t_34, t_8);
		if t_12 < t_1 {
			prefixes_1[i_1] = t_13 + t_36;
		}
		v_1 = t_32;
		v_2 = t_33;
		continuing { tile_1++; break if tile_1 >= t_2; }
	} }
	let t_37 = v_1;
	workgroupBarrier();
	if t_6 {
		atomicStore(&wyn_state[kept_at_1], u32(t_37));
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
var<workgroup> scan_rows_4: array<i32, 17>;
var<workgroup> scan_grid_4: array<i32, 256>;

@compute @workgroup_size(256)
fn main_filter_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let t_1 = params_3.value_1;
	let t_2 = params_3.value_2;
	let t_3 = t_2 >> 4u;
	let size_1 = params_3.size_1;
	let rounds_1 = params_3.rounds_1;
	let t_4 = group_1 * rounds_1;
	let t_5 = t_3 * 16i;
	let t_6 = member_1 * 4i;
	let t_7 = member_1 < 16i;
	let t_8 = member_1 * 16i;
	let t_9 = member_1 == 0i;
	let t_10 = member_1 >> 4u;
	let t_11 = min(t_10, 15i);
	let t_12 = (member_1 & 15i) == 0i;
	let t_13 = member_1 * (-16i);
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let t_14 = t_4 + round_1;
		if t_14 < t_1 {
			let t_15 = t_14 * t_3;
			var v_1 = 0i;
			if t_14 == 0i {
				v_1 = 0i;
			} else {
				v_1 = prefixes_2[t_14 - 1i];
			}
			let t_16 = v_1;
			let t_17 = t_15 * 16i;
			let t_18 = select(0i, max(min((size_1 - t_17), t_5), 0i), (0i < ((t_16 * (-1i)) + prefixes_2[t_14])));
			if wyn_member == 0u { broadcast_1 = t_18; }
			let t_19 = workgroupUniformLoad(&broadcast_1);
			let t_20 = t_19 >> 12u;
			var v_2 = 0i;
			let t_21 = t_6 + (t_15 * 4i);
			var tile_1 = 0i;
			if tile_1 < t_20 { loop {
				let t_22 = v_2;
				let t_23 = t_21 + (tile_1 * 1024i);
				let t_24 = xs_2[t_23];
				let t_25 = xs_2[(t_23 + 1i)];
				let t_26 = xs_2[(t_23 + 2i)];
				let t_27 = xs_2[(t_23 + 3i)];
				let t_28 = 0i < t_24.x;
				let t_29 = 0i < t_24.y;
				let t_30 = 0i < t_24.z;
				let t_31 = 0i < t_24.w;
				let t_32 = 0i < t_25.x;
				let t_33 = 0i < t_25.y;
				let t_34 = 0i < t_25.z;
				let t_35 = 0i < t_25.w;
				let t_36 = 0i < t_26.x;
				let t_37 = 0i < t_26.y;
				let t_38 = 0i < t_26.z;
				let t_39 = 0i < t_26.w;
				let t_40 = 0i < t_27.x;
				let t_41 = 0i < t_27.y;
				let t_42 = 0i < t_27.z;
				let t_43 = 0i < t_27.w;
				let t_44 = select(0i, 1i, t_28);
				let t_45 = select(0i, 1i, t_29);
				let t_46 = select(0i, 1i, t_30);
				let t_47 = select(0i, 1i, t_31);
				let t_48 = select(0i, 1i, t_32);
				let t_49 = select(0i, 1i, t_33);
				let t_50 = select(0i, 1i, t_34);
				let t_51 = select(0i, 1i, t_35);
				let t_52 = select(0i, 1i, t_36);
				let t_53 = select(0i, 1i, t_37);
				let t_54 = ((((((((t_44 + t_45) + t_46) + t_47) + t_48) + t_49) + t_50) + t_51) + t_52) + t_53;
				let t_55 = select(0i, 1i, t_38);
				let t_56 = select(0i, 1i, t_39);
				let t_57 = select(0i, 1i, t_40);
				let t_58 = select(0i, 1i, t_41);
				let t_59 = select(0i, 1i, t_42);
				scan_grid_4[member_1] = (((((t_54 + t_55) + t_56) + t_57) + t_58) + t_59) + select(0i, 1i, t_43);
				workgroupBarrier();
				if t_7 {
					let t_60 = scan_grid_4[t_8];
					var v_3 = t_60;
					for (var column_1 = 1i; column_1 < 16i; column_1++) {
						let t_61 = v_3;
						let t_62 = t_8 + column_1;
						let t_63 = scan_grid_4[t_62];
						scan_grid_4[t_62] = t_61;
						v_3 = t_61 + t_63;
					}
					let t_64 = v_3;
					scan_rows_4[member_1] = t_64;
				}
				workgroupBarrier();
				if t_9 {
					var v_4 = t_22;
					for (var row_1 = 0i; row_1 < 16i; row_1++) {
						let t_65 = v_4;
						let t_66 = scan_rows_4[row_1];
						scan_rows_4[row_1] = t_65;
						v_4 = t_65 + t_66;
					}
					let t_67 = v_4;
					scan_rows_4[16i] = t_67;
				}
				workgroupBarrier();
				let t_68 = scan_rows_4[16i];
				let t_69 = scan_rows_4[t_11];
				let t_70 = scan_grid_4[member_1];
				let t_71 = select((t_69 + t_70), t_69, t_12);
				let t_72 = t_44 + t_71;
				let t_73 = t_45 + t_72;
				let t_74 = t_46 + t_73;
				let t_75 = t_47 + t_74;
				let t_76 = t_48 + t_75;
				let t_77 = t_49 + t_76;
				let t_78 = t_50 + t_77;
				let t_79 = t_51 + t_78;
				let t_80 = t_52 + t_79;
				let t_81 = t_53 + t_80;
				let t_82 = t_55 + t_81;
				let t_83 = t_56 + t_82;
				let t_84 = t_57 + t_83;
				let t_85 = t_58 + t_84;
				let t_86 = t_59 + t_85;
				if t_28 {
					result_1[t_16 + t_71] = t_24.x;
				}
				if t_29 {
					result_1[t_16 + t_72] = t_24.y;
				}
				if t_30 {
					result_1[t_16 + t_73] = t_24.z;
				}
				if t_31 {
					result_1[t_16 + t_74] = t_24.w;
				}
				if t_32 {
					result_1[t_16 + t_75] = t_25.x;
				}
				if t_33 {
					result_1[t_16 + t_76] = t_25.y;
				}
				if t_34 {
					result_1[t_16 + t_77] = t_25.z;
				}
				if t_35 {
					result_1[t_16 + t_78] = t_25.w;
				}
				if t_36 {
					result_1[t_16 + t_79] = t_26.x;
				}
				if t_37 {
					result_1[t_16 + t_80] = t_26.y;
				}
				if t_38 {
					result_1[t_16 + t_81] = t_26.z;
				}
				if t_39 {
					result_1[t_16 + t_82] = t_26.w;
				}
				if t_40 {
					result_1[t_16 + t_83] = t_27.x;
				}
				if t_41 {
					result_1[t_16 + t_84] = t_27.y;
				}
				if t_42 {
					result_1[t_16 + t_85] = t_27.z;
				}
				if t_43 {
					result_1[t_16 + t_86] = t_27.w;
				}
				v_2 = t_68;
				continuing { tile_1++; break if tile_1 >= t_20; }
			} }
			let t_87 = v_2;
			let t_88 = t_20 * 4096i;
			let t_89 = t_19 - t_88;
			let t_90 = (t_89 + 1023i) >> 10u;
			var v_5 = t_87;
			let t_91 = t_6 + t_88;
			let t_92 = t_19 - 1i;
			var tile_2 = 0i;
			if tile_2 < t_90 { loop {
				let t_93 = v_5;
				let t_94 = tile_2 * 1024i;
				let t_95 = t_91 + t_94;
				let i_1 = min(t_95, t_92);
				let t_96 = t_95 + 1i;
				let i_2 = min(t_96, t_92);
				let t_97 = t_95 + 2i;
				let i_3 = min(t_97, t_92);
				let t_98 = t_95 + 3i;
				let i_4 = min(t_98, t_92);
				let x_1 = xs_2[(t_17 + i_1) >> 2u][(t_17 + i_1) & 3i];
				let x_2 = xs_2[(t_17 + i_2) >> 2u][(t_17 + i_2) & 3i];
				let x_3 = xs_2[(t_17 + i_3) >> 2u][(t_17 + i_3) & 3i];
				let x_4 = xs_2[(t_17 + i_4) >> 2u][(t_17 + i_4) & 3i];
				let t_99 = 0i < x_1;
				let t_100 = 0i < x_2;
				let t_101 = 0i < x_3;
				let t_102 = 0i < x_4;
				let t_103 = t_96 < t_19;
				let t_104 = t_97 < t_19;
				let t_105 = t_98 < t_19;
				let t_106 = select(0i, 1i, t_99);
				let t_107 = select(0i, 1i, t_100);
				let t_108 = select(t_106, (t_106 + t_107), t_103);
				let t_109 = select(0i, 1i, t_101);
				let t_110 = select(t_108, (t_108 + t_109), t_104);
				let t_111 = min(((((t_89 - t_94) - 1i) >> 2u) + 1i), 256i);
				let t_112 = (t_111 + 15i) >> 4u;
				scan_grid_4[member_1] = select(t_110, (t_110 + select(0i, 1i, t_102)), t_105);
				workgroupBarrier();
				if member_1 < t_112 {
					let t_113 = min((t_13 + t_111), 16i);
					let t_114 = scan_grid_4[t_8];
					var v_6 = t_114;
					var column_2 = 1i;
					if column_2 < t_113 { loop {
						let t_115 = v_6;
						let t_116 = t_8 + column_2;
						let t_117 = scan_grid_4[t_116];
						scan_grid_4[t_116] = t_115;
						v_6 = t_115 + t_117;
						continuing { column_2++; break if column_2 >= t_113; }
					} }
					let t_118 = v_6;
					scan_rows_4[member_1] = t_118;
				}
				workgroupBarrier();
				if t_9 {
					var v_7 = t_93;
					var row_2 = 0i;
					if row_2 < t_112 { loop {
						let t_119 = v_7;
						let t_120 = scan_rows_4[row_2];
						scan_rows_4[row_2] = t_119;
						v_7 = t_119 + t_120;
						continuing { row_2++; break if row_2 >= t_112; }
					} }
					let t_121 = v_7;
					scan_rows_4[16i] = t_121;
				}
				workgroupBarrier();
				let t_122 = scan_rows_4[16i];
				let t_123 = scan_rows_4[min(t_10, (t_112 - 1i))];
				let t_124 = scan_grid_4[member_1];
				let t_125 = select((t_123 + t_124), t_123, t_12);
				let t_126 = t_106 + t_125;
				let t_127 = t_107 + t_126;
				let t_128 = t_109 + t_127;
				if t_95 < t_19 {
					if t_99 {
						result_1[t_16 + t_125] = x_1;
					}
				}
				if t_103 {
					if t_100 {
						result_1[t_16 + t_126] = x_2;
					}
				}
				if t_104 {
					if t_101 {
						result_1[t_16 + t_127] = x_3;
					}
				}
				if t_105 {
					if t_102 {
						result_1[t_16 + t_128] = x_4;
					}
				}
				v_5 = t_122;
				continuing { tile_2++; break if tile_2 >= t_90; }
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
	let kept_1 = params_4.kept_1;
	let rounds_1 = params_4.rounds_1;
	let t_1 = member_1 + ((group_1 * rounds_1) * 256i);
	let t_2 = kept_1 >> 2u;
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
		let t_5 = min((t_4 + 4i), kept_1);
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
