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

struct Params_3 {
    token: u32,
    two: u32,
    value_1: i32,
    size_1: i32,
    value_2: i32,
    rounds_1: i32,
}

struct Params_4 {
    token: u32,
    two: u32,
    p_at_1: i32,
}

struct Params_5 {
    token: u32,
    two: u32,
    value_1: u32,
    s_circle_0_1: f32,
    s_square_0_1: f32,
}

@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;

var<workgroup> broadcast_1: i32;

// scan_chunks at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> xs_1: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> partials_1: array<i32>;
var<workgroup> scan_grid_1: array<i32, 256>;
var<workgroup> scan_rows_1: array<i32, 17>;

@compute @workgroup_size(256)
fn running_scan_chunks_1(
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
            var v_1 = 0i;
            let t_15 = lane_1 + (t_11 * 4i);
            var tile_1 = 0i;
            if tile_1 < t_14 { loop {
                let t_16 = v_1;
                let xs_2 = xs_1[(t_15 + (tile_1 * 256i))];
                v_1 = (((t_16 + xs_2.x) + xs_2.y) + xs_2.z) + xs_2.w;
                continuing { tile_1++; break if tile_1 >= t_14; }
            } }
            let t_17 = v_1;
            let t_18 = t_14 * 1024i;
            var v_2 = t_17;
            let t_19 = (lane_1 + t_12) + t_18;
            var turn_1 = 0i;
            if turn_1 < ((((t_6 + t_13) - t_18) + 255i) >> 8u) { loop {
                let t_20 = v_2;
                let xs_3 = xs_1[(t_19 + (turn_1 * 256i)) >> 2u][(t_19 + (turn_1 * 256i)) & 3i];
                v_2 = t_20 + xs_3;
                continuing { turn_1++; break if turn_1 >= ((((t_6 + t_13) - t_18) + 255i) >> 8u); }
            } }
            let t_21 = v_2;
            scan_grid_1[lane_1] = t_21;
            workgroupBarrier();
            if t_7 {
                let scan_grid_2 = scan_grid_1[t_8];
                var v_3 = scan_grid_2;
                for (var column_1 = 1i; column_1 < 16i; column_1++) {
                    let t_22 = v_3;
                    let scan_grid_3 = scan_grid_1[t_8 + column_1];
                    v_3 = t_22 + scan_grid_3;
                }
                let t_23 = v_3;
                scan_rows_1[lane_1] = t_23;
            }
            workgroupBarrier();
            if t_9 {
                var v_4 = 0i;
                for (var row_1 = 0i; row_1 < 16i; row_1++) {
                    let t_24 = v_4;
                    let scan_rows_2 = scan_rows_1[row_1];
                    v_4 = t_24 + scan_rows_2;
                }
                let t_25 = v_4;
                scan_rows_1[16i] = t_25;
            }
            workgroupBarrier();
            let scan_rows_3 = scan_rows_1[16i];
            if t_9 {
                partials_1[t_10] = scan_rows_3;
            }
        }
        continuing { round_1++; break if round_1 >= rounds_1; }
    } }
    wyn_check_loops(params_1.two, 1u);
    wyn_report(params_1.token);
}

// scan_combine at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<i32>;
@group(0) @binding(3) var<storage, read_write> prefixes_1: array<i32>;
var<workgroup> scan_grid_4: array<i32, 256>;
var<workgroup> scan_rows_4: array<i32, 17>;
var<workgroup> scan_rows_5: array<i32, 17>;
var<workgroup> scan_grid_5: array<i32, 256>;

@compute @workgroup_size(256)
fn running_scan_combine_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let lane_2 = i32(wyn_lane);
    let t_26 = params_2.value_1;
    var v_5 = 0i;
    var v_6 = 0i;
    let t_27 = t_26 - 1i;
    let t_28 = lane_2 * (-16i);
    let t_29 = lane_2 * 16i;
    let t_30 = lane_2 == 0i;
    let t_31 = lane_2 >> 4u;
    let t_32 = (lane_2 & 15i) == 0i;
    var tile_2 = 0i;
    if tile_2 < ((t_26 + 255i) >> 8u) { loop {
        let t_33 = v_5;
        let t_34 = v_6;
        let t_35 = tile_2 * 256i;
        let t_36 = lane_2 + t_35;
        let i_1 = min(t_36, t_27);
        let partials_3 = partials_2[i_1];
        let t_37 = min((t_26 - t_35), 256i);
        let t_38 = (t_37 + 15i) >> 4u;
        scan_grid_4[lane_2] = partials_3;
        scan_grid_5[lane_2] = partials_3;
        workgroupBarrier();
        if lane_2 < t_38 {
            let scan_grid_6 = scan_grid_4[t_29];
            let scan_grid_7 = scan_grid_5[t_29];
            var v_7 = scan_grid_6;
            var v_8 = scan_grid_7;
            var column_2 = 1i;
            if column_2 < (min((t_28 + t_37), 16i)) { loop {
                let t_39 = v_7;
                let t_40 = v_8;
                let t_41 = t_29 + column_2;
                let scan_grid_8 = scan_grid_4[t_41];
                let scan_grid_9 = scan_grid_5[t_41];
                scan_grid_4[t_41] = t_39;
                scan_grid_5[t_41] = t_40;
                v_7 = t_39 + scan_grid_8;
                v_8 = t_40 + scan_grid_9;
                continuing { column_2++; break if column_2 >= (min((t_28 + t_37), 16i)); }
            } }
            let t_42 = v_7;
            let t_43 = v_8;
            scan_rows_4[lane_2] = t_42;
            scan_rows_5[lane_2] = t_43;
        }
        workgroupBarrier();
        if t_30 {
            var v_9 = t_33;
            var v_10 = t_34;
            var row_2 = 0i;
            if row_2 < t_38 { loop {
                let t_44 = v_9;
                let t_45 = v_10;
                let scan_rows_6 = scan_rows_4[row_2];
                let scan_rows_7 = scan_rows_5[row_2];
                scan_rows_4[row_2] = t_44;
                scan_rows_5[row_2] = t_45;
                v_9 = t_44 + scan_rows_6;
                v_10 = t_45 + scan_rows_7;
                continuing { row_2++; break if row_2 >= t_38; }
            } }
            let t_46 = v_9;
            let t_47 = v_10;
            scan_rows_4[16i] = t_46;
            scan_rows_5[16i] = t_47;
        }
        workgroupBarrier();
        let scan_rows_8 = scan_rows_4[16i];
        let scan_rows_9 = scan_rows_5[16i];
        let scan_rows_10 = scan_rows_5[min(t_31, (t_38 - 1i))];
        let scan_grid_10 = scan_grid_5[lane_2];
        let t_48 = select((scan_rows_10 + scan_grid_10), scan_rows_10, t_32);
        if t_36 < t_26 {
            prefixes_1[i_1] = partials_3 + t_48;
        }
        v_5 = scan_rows_8;
        v_6 = scan_rows_9;
        continuing { tile_2++; break if tile_2 >= ((t_26 + 255i) >> 8u); }
    } }
    let t_49 = v_5;
    workgroupBarrier();
    if t_30 {
        atomicStore(&wyn_state[8i], u32(t_49));
    }
    wyn_check_loops(params_2.two, 1u);
    wyn_report(params_2.token);
}

// scan at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_3: Params_3;
@group(0) @binding(2) var<storage, read> array_1: array<i32>;
@group(0) @binding(3) var<storage, read> xs_4: array<vec4<i32>>;
@group(0) @binding(4) var<storage, read_write> result_1: array<vec4<i32>>;
var<workgroup> scan_rows_11: array<i32, 17>;
var<workgroup> scan_grid_11: array<i32, 256>;

@compute @workgroup_size(256)
fn running_scan_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_2 = i32(wyn_group.x);
    let lane_3 = i32(wyn_lane);
    let t_50 = params_3.value_1;
    let size_2 = params_3.size_1;
    let t_51 = params_3.value_2;
    let t_52 = t_51 >> 4u;
    let rounds_2 = params_3.rounds_1;
    let t_53 = group_2 * rounds_2;
    let t_54 = t_52 * 16i;
    let t_55 = lane_3 * 4i;
    let t_56 = lane_3 < 16i;
    let t_57 = lane_3 * 16i;
    let t_58 = lane_3 == 0i;
    let t_59 = lane_3 >> 4u;
    let t_60 = min(t_59, 15i);
    let t_61 = (lane_3 & 15i) == 0i;
    let t_62 = lane_3 * (-16i);
    var round_2 = 0i;
    if round_2 < rounds_2 { loop {
        let t_63 = t_53 + round_2;
        if t_63 < t_50 {
            let t_64 = t_63 * t_52;
            var v_11 = 0i;
            if t_63 == 0i {
                v_11 = 0i;
            } else {
                let array_2 = array_1[t_63 - 1i];
                v_11 = array_2;
            }
            let t_65 = v_11;
            let t_66 = t_64 * 16i;
            let t_67 = max((min((size_2 - t_66), t_54)), 0i);
            let t_68 = t_67 >> 12u;
            var v_12 = t_65;
            let t_69 = t_55 + (t_64 * 4i);
            var tile_3 = 0i;
            if tile_3 < t_68 { loop {
                let t_70 = v_12;
                let t_71 = t_69 + (tile_3 * 1024i);
                let xs_5 = xs_4[t_71];
                let t_72 = t_71 + 1i;
                let xs_6 = xs_4[t_72];
                let t_73 = t_71 + 2i;
                let xs_7 = xs_4[t_73];
                let t_74 = t_71 + 3i;
                let xs_8 = xs_4[t_74];
                let t_75 = xs_5.x + xs_5.y;
                let t_76 = t_75 + xs_5.z;
                let t_77 = t_76 + xs_5.w;
                let t_78 = t_77 + xs_6.x;
                let t_79 = t_78 + xs_6.y;
                let t_80 = t_79 + xs_6.z;
                let t_81 = (((((xs_7.y + xs_7.z) + xs_7.w) + xs_8.x) + xs_8.y) + xs_8.z) + xs_8.w;
                scan_grid_11[lane_3] = t_81 + ((t_80 + xs_6.w) + xs_7.x);
                workgroupBarrier();
                if t_56 {
                    let scan_grid_12 = scan_grid_11[t_57];
                    var v_13 = scan_grid_12;
                    for (var column_3 = 1i; column_3 < 16i; column_3++) {
                        let t_82 = v_13;
                        let t_83 = t_57 + column_3;
                        let scan_grid_13 = scan_grid_11[t_83];
                        scan_grid_11[t_83] = t_82;
                        v_13 = t_82 + scan_grid_13;
                    }
                    let t_84 = v_13;
                    scan_rows_11[lane_3] = t_84;
                }
                workgroupBarrier();
                if t_58 {
                    var v_14 = t_70;
                    for (var row_3 = 0i; row_3 < 16i; row_3++) {
                        let t_85 = v_14;
                        let scan_rows_12 = scan_rows_11[row_3];
                        scan_rows_11[row_3] = t_85;
                        v_14 = t_85 + scan_rows_12;
                    }
                    let t_86 = v_14;
                    scan_rows_11[16i] = t_86;
                }
                workgroupBarrier();
                let scan_rows_13 = scan_rows_11[16i];
                let scan_rows_14 = scan_rows_11[t_60];
                let scan_grid_14 = scan_grid_11[lane_3];
                let t_87 = select((scan_rows_14 + scan_grid_14), scan_rows_14, t_61);
                let t_88 = t_80 + t_87;
                let t_89 = t_88 + xs_6.w;
                let t_90 = xs_7.x + xs_7.y;
                let t_91 = t_90 + xs_7.z;
                let t_92 = t_91 + xs_7.w;
                let t_93 = t_92 + xs_8.x;
                let t_94 = t_93 + xs_8.y;
                let t_95 = (t_94 + xs_8.z) + t_89;
                result_1[t_71] = vec4(xs_5.x + t_87, t_75 + t_87, t_76 + t_87, t_77 + t_87);
                result_1[t_72] = vec4(t_78 + t_87, t_79 + t_87, t_88, t_89);
                result_1[t_73] = vec4(xs_7.x + t_89, t_90 + t_89, t_91 + t_89, t_92 + t_89);
                result_1[t_74] = vec4(t_93 + t_89, t_94 + t_89, t_95, t_95 + xs_8.w);
                v_12 = scan_rows_13;
                continuing { tile_3++; break if tile_3 >= t_68; }
            } }
            let t_96 = v_12;
            let t_97 = t_68 * 4096i;
            let t_98 = t_67 - t_97;
            var v_15 = t_96;
            let t_99 = t_55 + t_97;
            let t_100 = t_67 - 1i;
            var tile_4 = 0i;
            if tile_4 < ((t_98 + 1023i) >> 10u) { loop {
                let t_101 = v_15;
                let t_102 = tile_4 * 1024i;
                let t_103 = t_99 + t_102;
                let i_2 = min(t_103, t_100);
                let t_104 = t_103 + 1i;
                let i_3 = min(t_104, t_100);
                let t_105 = t_103 + 2i;
                let i_4 = min(t_105, t_100);
                let t_106 = t_103 + 3i;
                let i_5 = min(t_106, t_100);
                let t_107 = t_66 + i_2;
                let xs_9 = xs_4[(t_107) >> 2u][(t_107) & 3i];
                let t_108 = t_66 + i_3;
                let xs_10 = xs_4[(t_108) >> 2u][(t_108) & 3i];
                let t_109 = t_66 + i_4;
                let xs_11 = xs_4[(t_109) >> 2u][(t_109) & 3i];
                let t_110 = t_66 + i_5;
                let xs_12 = xs_4[(t_110) >> 2u][(t_110) & 3i];
                let t_111 = t_104 < t_67;
                let t_112 = t_105 < t_67;
                let t_113 = t_106 < t_67;
                let t_114 = xs_9 + xs_10;
                let t_115 = select(xs_9, t_114, t_111);
                let t_116 = select(t_115, (xs_11 + t_115), t_112);
                let t_117 = min(((((t_98 - t_102) - 1i) >> 2u) + 1i), 256i);
                let t_118 = (t_117 + 15i) >> 4u;
                scan_grid_11[lane_3] = select(t_116, (xs_12 + t_116), t_113);
                workgroupBarrier();
                if lane_3 < t_118 {
                    let scan_grid_15 = scan_grid_11[t_57];
                    var v_16 = scan_grid_15;
                    var column_4 = 1i;
                    if column_4 < (min((t_62 + t_117), 16i)) { loop {
                        let t_119 = v_16;
                        let t_120 = t_57 + column_4;
                        let scan_grid_16 = scan_grid_11[t_120];
                        scan_grid_11[t_120] = t_119;
                        v_16 = t_119 + scan_grid_16;
                        continuing { column_4++; break if column_4 >= (min((t_62 + t_117), 16i)); }
                    } }
                    let t_121 = v_16;
                    scan_rows_11[lane_3] = t_121;
                }
                workgroupBarrier();
                if t_58 {
                    var v_17 = t_101;
                    var row_4 = 0i;
                    if row_4 < t_118 { loop {
                        let t_122 = v_17;
                        let scan_rows_15 = scan_rows_11[row_4];
                        scan_rows_11[row_4] = t_122;
                        v_17 = t_122 + scan_rows_15;
                        continuing { row_4++; break if row_4 >= t_118; }
                    } }
                    let t_123 = v_17;
                    scan_rows_11[16i] = t_123;
                }
                workgroupBarrier();
                let scan_rows_16 = scan_rows_11[16i];
                let scan_rows_17 = scan_rows_11[min(t_59, (t_118 - 1i))];
                let scan_grid_17 = scan_grid_11[lane_3];
                let t_124 = select((scan_rows_17 + scan_grid_17), scan_rows_17, t_61);
                if t_103 < t_67 {
                    result_1[(t_107) >> 2u][(t_107) & 3i] = xs_9 + t_124;
                }
                if t_111 {
                    result_1[(t_108) >> 2u][(t_108) & 3i] = t_114 + t_124;
                }
                if t_112 {
                    result_1[(t_109) >> 2u][(t_109) & 3i] = (t_114 + xs_11) + t_124;
                }
                if t_113 {
                    result_1[(t_110) >> 2u][(t_110) & 3i] = ((t_114 + xs_11) + xs_12) + t_124;
                }
                v_15 = scan_rows_16;
                continuing { tile_4++; break if tile_4 >= ((t_98 + 1023i) >> 10u); }
            } }
        }
        continuing { round_2++; break if round_2 >= rounds_2; }
    } }
    wyn_check_loops(params_3.two, 1u);
    wyn_report(params_3.token);
}

// scalars at line 4: one thread
@group(0) @binding(0) var<uniform> params_4: Params_4;
@group(0) @binding(2) var<storage, read> p_xs_1: array<f32>;

@compute @workgroup_size(1)
fn pick_scalars_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let p_at_1 = params_4.p_at_1;
    let p_xs_2 = p_xs_1[p_at_1];
    atomicStore(&wyn_state[8i], bitcast<u32>(p_xs_2));
}

// scalars at line 5: one thread
@group(0) @binding(0) var<uniform> params_5: Params_5;

@compute @workgroup_size(1)
fn area_scalars_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let t_125 = bool(params_5.value_1);
    let s_circle_0_1 = params_5.s_circle_0_1;
    let s_square_0_1 = params_5.s_square_0_1;
    let t_126 = select((s_square_0_1 * s_square_0_1), ((3.0f * s_circle_0_1) * s_circle_0_1), t_125);
    atomicStore(&wyn_state[8i], bitcast<u32>(t_126));
}

// filter_chunks at line 6: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_6: Params_1;
@group(0) @binding(2) var<storage, read> xs_13: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> partials_4: array<i32>;
var<workgroup> scan_grid_18: array<i32, 256>;
var<workgroup> scan_rows_18: array<i32, 17>;

@compute @workgroup_size(256)
fn halve_filter_chunks_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_3 = i32(wyn_group.x);
    let lane_4 = i32(wyn_lane);
    let t_127 = params_6.value_1;
    let t_128 = params_6.value_2;
    let t_129 = t_128 >> 4u;
    let size_3 = params_6.size_1;
    let rounds_3 = params_6.rounds_1;
    let t_130 = group_3 * rounds_3;
    let t_131 = t_129 * 16i;
    let t_132 = lane_4 * (-1i);
    let t_133 = lane_4 < 16i;
    let t_134 = lane_4 * 16i;
    let t_135 = lane_4 == 0i;
    var round_3 = 0i;
    if round_3 < rounds_3 { loop {
        let t_136 = t_130 + round_3;
        if t_136 < t_127 {
            let t_137 = t_136 * t_129;
            let t_138 = t_137 * 16i;
            let t_139 = max((min((size_3 - t_138), t_131)), 0i);
            let t_140 = t_139 >> 10u;
            var v_18 = 0i;
            let t_141 = lane_4 + (t_137 * 4i);
            var tile_5 = 0i;
            if tile_5 < t_140 { loop {
                let t_142 = v_18;
                let xs_14 = xs_13[(t_141 + (tile_5 * 256i))];
                let x_1 = xs_14.x >> 1u;
                let x_2 = xs_14.y >> 1u;
                let x_3 = xs_14.z >> 1u;
                let x_4 = xs_14.w >> 1u;
                let t_143 = (t_142 + (select(0i, 1i, ((x_1 & 1) == 0i)))) + (select(0i, 1i, ((x_2 & 1) == 0i)));
                let t_144 = (t_143 + (select(0i, 1i, ((x_3 & 1) == 0i)))) + (select(0i, 1i, ((x_4 & 1) == 0i)));
                v_18 = t_144;
                continuing { tile_5++; break if tile_5 >= t_140; }
            } }
            let t_145 = v_18;
            let t_146 = t_140 * 1024i;
            var v_19 = t_145;
            let t_147 = (lane_4 + t_138) + t_146;
            var turn_2 = 0i;
            if turn_2 < ((((t_132 + t_139) - t_146) + 255i) >> 8u) { loop {
                let t_148 = v_19;
                let x_5 = xs_13[(t_147 + (turn_2 * 256i)) >> 2u][(t_147 + (turn_2 * 256i)) & 3i];
                let x_6 = x_5 >> 1u;
                v_19 = t_148 + (select(0i, 1i, ((x_6 & 1) == 0i)));
                continuing { turn_2++; break if turn_2 >= ((((t_132 + t_139) - t_146) + 255i) >> 8u); }
            } }
            let t_149 = v_19;
            scan_grid_18[lane_4] = t_149;
            workgroupBarrier();
            if t_133 {
                let scan_grid_19 = scan_grid_18[t_134];
                var v_20 = scan_grid_19;
                for (var column_5 = 1i; column_5 < 16i; column_5++) {
                    let t_150 = v_20;
                    let scan_grid_20 = scan_grid_18[t_134 + column_5];
                    v_20 = t_150 + scan_grid_20;
                }
                let t_151 = v_20;
                scan_rows_18[lane_4] = t_151;
            }
            workgroupBarrier();
            if t_135 {
                var v_21 = 0i;
                for (var row_5 = 0i; row_5 < 16i; row_5++) {
                    let t_152 = v_21;
                    let scan_rows_19 = scan_rows_18[row_5];
                    v_21 = t_152 + scan_rows_19;
                }
                let t_153 = v_21;
                scan_rows_18[16i] = t_153;
            }
            workgroupBarrier();
            let scan_rows_20 = scan_rows_18[16i];
            if t_135 {
                partials_4[t_136] = scan_rows_20;
            }
        }
        continuing { round_3++; break if round_3 >= rounds_3; }
    } }
    wyn_check_loops(params_6.two, 1u);
    wyn_report(params_6.token);
}

// filter_combine at line 6: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_7: Params_2;
@group(0) @binding(2) var<storage, read> partials_5: array<i32>;
@group(0) @binding(3) var<storage, read_write> prefixes_2: array<i32>;
var<workgroup> scan_grid_21: array<i32, 256>;
var<workgroup> scan_rows_21: array<i32, 17>;
var<workgroup> scan_rows_22: array<i32, 17>;
var<workgroup> scan_grid_22: array<i32, 256>;

@compute @workgroup_size(256)
fn halve_filter_combine_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let lane_5 = i32(wyn_lane);
    let t_154 = params_7.value_1;
    var v_22 = 0i;
    var v_23 = 0i;
    let t_155 = t_154 - 1i;
    let t_156 = lane_5 * (-16i);
    let t_157 = lane_5 * 16i;
    let t_158 = lane_5 == 0i;
    let t_159 = lane_5 >> 4u;
    let t_160 = (lane_5 & 15i) == 0i;
    var tile_6 = 0i;
    if tile_6 < ((t_154 + 255i) >> 8u) { loop {
        let t_161 = v_22;
        let t_162 = v_23;
        let t_163 = tile_6 * 256i;
        let t_164 = lane_5 + t_163;
        let i_6 = min(t_164, t_155);
        let partials_6 = partials_5[i_6];
        let t_165 = min((t_154 - t_163), 256i);
        let t_166 = (t_165 + 15i) >> 4u;
        scan_grid_21[lane_5] = partials_6;
        scan_grid_22[lane_5] = partials_6;
        workgroupBarrier();
        if lane_5 < t_166 {
            let scan_grid_23 = scan_grid_21[t_157];
            let scan_grid_24 = scan_grid_22[t_157];
            var v_24 = scan_grid_23;
            var v_25 = scan_grid_24;
            var column_6 = 1i;
            if column_6 < (min((t_156 + t_165), 16i)) { loop {
                let t_167 = v_24;
                let t_168 = v_25;
                let t_169 = t_157 + column_6;
                let scan_grid_25 = scan_grid_21[t_169];
                let scan_grid_26 = scan_grid_22[t_169];
                scan_grid_21[t_169] = t_167;
                scan_grid_22[t_169] = t_168;
                v_24 = t_167 + scan_grid_25;
                v_25 = t_168 + scan_grid_26;
                continuing { column_6++; break if column_6 >= (min((t_156 + t_165), 16i)); }
            } }
            let t_170 = v_24;
            let t_171 = v_25;
            scan_rows_21[lane_5] = t_170;
            scan_rows_22[lane_5] = t_171;
        }
        workgroupBarrier();
        if t_158 {
            var v_26 = t_161;
            var v_27 = t_162;
            var row_6 = 0i;
            if row_6 < t_166 { loop {
                let t_172 = v_26;
                let t_173 = v_27;
                let scan_rows_23 = scan_rows_21[row_6];
                let scan_rows_24 = scan_rows_22[row_6];
                scan_rows_21[row_6] = t_172;
                scan_rows_22[row_6] = t_173;
                v_26 = t_172 + scan_rows_23;
                v_27 = t_173 + scan_rows_24;
                continuing { row_6++; break if row_6 >= t_166; }
            } }
            let t_174 = v_26;
            let t_175 = v_27;
            scan_rows_21[16i] = t_174;
            scan_rows_22[16i] = t_175;
        }
        workgroupBarrier();
        let scan_rows_25 = scan_rows_21[16i];
        let scan_rows_26 = scan_rows_22[16i];
        let scan_rows_27 = scan_rows_22[min(t_159, (t_166 - 1i))];
        let scan_grid_27 = scan_grid_22[lane_5];
        let t_176 = select((scan_rows_27 + scan_grid_27), scan_rows_27, t_160);
        if t_164 < t_154 {
            prefixes_2[i_6] = partials_6 + t_176;
        }
        v_22 = scan_rows_25;
        v_23 = scan_rows_26;
        continuing { tile_6++; break if tile_6 >= ((t_154 + 255i) >> 8u); }
    } }
    let t_177 = v_22;
    workgroupBarrier();
    if t_158 {
        atomicStore(&wyn_state[8i], u32(t_177));
    }
    wyn_check_loops(params_7.two, 1u);
    wyn_report(params_7.token);
}

// filter at line 6: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_8: Params_1;
@group(0) @binding(2) var<storage, read> prefixes_3: array<i32>;
@group(0) @binding(3) var<storage, read> xs_15: array<vec4<i32>>;
@group(0) @binding(4) var<storage, read_write> xs_16: array<i32>;
var<workgroup> scan_rows_28: array<i32, 17>;
var<workgroup> scan_grid_28: array<i32, 256>;

@compute @workgroup_size(256)
fn halve_filter_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_4 = i32(wyn_group.x);
    let lane_6 = i32(wyn_lane);
    let t_178 = params_8.value_1;
    let t_179 = params_8.value_2;
    let t_180 = t_179 >> 4u;
    let size_4 = params_8.size_1;
    let rounds_4 = params_8.rounds_1;
    let t_181 = group_4 * rounds_4;
    let t_182 = t_180 * 16i;
    let t_183 = lane_6 < 16i;
    let t_184 = lane_6 * 16i;
    let t_185 = lane_6 == 0i;
    let t_186 = lane_6 >> 4u;
    let t_187 = min(t_186, 15i);
    let t_188 = (lane_6 & 15i) == 0i;
    let t_189 = lane_6 * 4i;
    let t_190 = lane_6 * (-16i);
    var round_4 = 0i;
    if round_4 < rounds_4 { loop {
        let t_191 = t_181 + round_4;
        if t_191 < t_178 {
            let t_192 = t_191 * t_180;
            var v_28 = 0i;
            if t_191 == 0i {
                v_28 = 0i;
            } else {
                let prefixes_4 = prefixes_3[t_191 - 1i];
                v_28 = prefixes_4;
            }
            let t_193 = v_28;
            let prefixes_5 = prefixes_3[t_191];
            let t_194 = t_192 * 16i;
            let t_195 = select(0i, (max((min((size_4 - t_194), t_182)), 0i)), (0i < ((t_193 * (-1i)) + prefixes_5)));
            if wyn_lane == 0u { broadcast_1 = t_195; }
            let t_196 = workgroupUniformLoad(&broadcast_1);
            let t_197 = t_196 >> 10u;
            var v_29 = 0i;
            let t_198 = lane_6 + (t_192 * 4i);
            var tile_7 = 0i;
            if tile_7 < t_197 { loop {
                let t_199 = v_29;
                let xs_17 = xs_15[(t_198 + (tile_7 * 256i))];
                let x_7 = xs_17.x >> 1u;
                let x_8 = xs_17.y >> 1u;
                let x_9 = xs_17.z >> 1u;
                let x_10 = xs_17.w >> 1u;
                let t_200 = (x_7 & 1) == 0i;
                let t_201 = (x_8 & 1) == 0i;
                let t_202 = (x_9 & 1) == 0i;
                let t_203 = (x_10 & 1) == 0i;
                let t_204 = select(0i, 1i, t_200);
                let t_205 = select(0i, 1i, t_201);
                let t_206 = select(0i, 1i, t_202);
                scan_grid_28[lane_6] = ((t_204 + t_205) + t_206) + (select(0i, 1i, t_203));
                workgroupBarrier();
                if t_183 {
                    let scan_grid_29 = scan_grid_28[t_184];
                    var v_30 = scan_grid_29;
                    for (var column_7 = 1i; column_7 < 16i; column_7++) {
                        let t_207 = v_30;
                        let t_208 = t_184 + column_7;
                        let scan_grid_30 = scan_grid_28[t_208];
                        scan_grid_28[t_208] = t_207;
                        v_30 = t_207 + scan_grid_30;
                    }
                    let t_209 = v_30;
                    scan_rows_28[lane_6] = t_209;
                }
                workgroupBarrier();
                if t_185 {
                    var v_31 = t_199;
                    for (var row_7 = 0i; row_7 < 16i; row_7++) {
                        let t_210 = v_31;
                        let scan_rows_29 = scan_rows_28[row_7];
                        scan_rows_28[row_7] = t_210;
                        v_31 = t_210 + scan_rows_29;
                    }
                    let t_211 = v_31;
                    scan_rows_28[16i] = t_211;
                }
                workgroupBarrier();
                let scan_rows_30 = scan_rows_28[16i];
                let scan_rows_31 = scan_rows_28[t_187];
                let scan_grid_31 = scan_grid_28[lane_6];
                let t_212 = select((scan_rows_31 + scan_grid_31), scan_rows_31, t_188);
                let t_213 = t_204 + t_212;
                let t_214 = t_205 + t_213;
                let t_215 = t_206 + t_214;
                if t_200 {
                    xs_16[t_193 + t_212] = x_7;
                }
                if t_201 {
                    xs_16[t_193 + t_213] = x_8;
                }
                if t_202 {
                    xs_16[t_193 + t_214] = x_9;
                }
                if t_203 {
                    xs_16[t_193 + t_215] = x_10;
                }
                v_29 = scan_rows_30;
                continuing { tile_7++; break if tile_7 >= t_197; }
            } }
            let t_216 = v_29;
            let t_217 = t_197 * 1024i;
            let t_218 = t_196 - t_217;
            var v_32 = t_216;
            let t_219 = t_189 + t_217;
            let t_220 = t_196 - 1i;
            var tile_8 = 0i;
            if tile_8 < ((t_218 + 1023i) >> 10u) { loop {
                let t_221 = v_32;
                let t_222 = tile_8 * 1024i;
                let t_223 = t_219 + t_222;
                let i_7 = min(t_223, t_220);
                let t_224 = t_223 + 1i;
                let i_8 = min(t_224, t_220);
                let t_225 = t_223 + 2i;
                let i_9 = min(t_225, t_220);
                let t_226 = t_223 + 3i;
                let i_10 = min(t_226, t_220);
                let x_11 = xs_15[(t_194 + i_7) >> 2u][(t_194 + i_7) & 3i];
                let x_12 = xs_15[(t_194 + i_8) >> 2u][(t_194 + i_8) & 3i];
                let x_13 = xs_15[(t_194 + i_9) >> 2u][(t_194 + i_9) & 3i];
                let x_14 = xs_15[(t_194 + i_10) >> 2u][(t_194 + i_10) & 3i];
                let x_15 = x_11 >> 1u;
                let x_16 = x_12 >> 1u;
                let x_17 = x_13 >> 1u;
                let x_18 = x_14 >> 1u;
                let t_227 = (x_15 & 1) == 0i;
                let t_228 = (x_16 & 1) == 0i;
                let t_229 = (x_17 & 1) == 0i;
                let t_230 = (x_18 & 1) == 0i;
                let t_231 = t_224 < t_196;
                let t_232 = t_225 < t_196;
                let t_233 = t_226 < t_196;
                let t_234 = select(0i, 1i, t_227);
                let t_235 = select(0i, 1i, t_228);
                let t_236 = select(t_234, (t_234 + t_235), t_231);
                let t_237 = select(0i, 1i, t_229);
                let t_238 = select(t_236, (t_236 + t_237), t_232);
                let t_239 = min(((((t_218 - t_222) - 1i) >> 2u) + 1i), 256i);
                let t_240 = (t_239 + 15i) >> 4u;
                scan_grid_28[lane_6] = select(t_238, (t_238 + (select(0i, 1i, t_230))), t_233);
                workgroupBarrier();
                if lane_6 < t_240 {
                    let scan_grid_32 = scan_grid_28[t_184];
                    var v_33 = scan_grid_32;
                    var column_8 = 1i;
                    if column_8 < (min((t_190 + t_239), 16i)) { loop {
                        let t_241 = v_33;
                        let t_242 = t_184 + column_8;
                        let scan_grid_33 = scan_grid_28[t_242];
                        scan_grid_28[t_242] = t_241;
                        v_33 = t_241 + scan_grid_33;
                        continuing { column_8++; break if column_8 >= (min((t_190 + t_239), 16i)); }
                    } }
                    let t_243 = v_33;
                    scan_rows_28[lane_6] = t_243;
                }
                workgroupBarrier();
                if t_185 {
                    var v_34 = t_221;
                    var row_8 = 0i;
                    if row_8 < t_240 { loop {
                        let t_244 = v_34;
                        let scan_rows_32 = scan_rows_28[row_8];
                        scan_rows_28[row_8] = t_244;
                        v_34 = t_244 + scan_rows_32;
                        continuing { row_8++; break if row_8 >= t_240; }
                    } }
                    let t_245 = v_34;
                    scan_rows_28[16i] = t_245;
                }
                workgroupBarrier();
                let scan_rows_33 = scan_rows_28[16i];
                let scan_rows_34 = scan_rows_28[min(t_186, (t_240 - 1i))];
                let scan_grid_34 = scan_grid_28[lane_6];
                let t_246 = select((scan_rows_34 + scan_grid_34), scan_rows_34, t_188);
                let t_247 = t_234 + t_246;
                let t_248 = t_235 + t_247;
                let t_249 = t_237 + t_248;
                if t_223 < t_196 {
                    if t_227 {
                        xs_16[t_193 + t_246] = x_15;
                    }
                }
                if t_231 {
                    if t_228 {
                        xs_16[t_193 + t_247] = x_16;
                    }
                }
                if t_232 {
                    if t_229 {
                        xs_16[t_193 + t_248] = x_17;
                    }
                }
                if t_233 {
                    if t_230 {
                        xs_16[t_193 + t_249] = x_18;
                    }
                }
                v_32 = scan_rows_33;
                continuing { tile_8++; break if tile_8 >= ((t_218 + 1023i) >> 10u); }
            } }
        }
        continuing { round_4++; break if round_4 >= rounds_4; }
    } }
    wyn_check_loops(params_8.two, 1u);
    wyn_report(params_8.token);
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
