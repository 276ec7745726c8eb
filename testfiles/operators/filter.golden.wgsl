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
                let t_17 = (t_16 + (select(0i, 1i, (0i < xs_2.x)))) + (select(0i, 1i, (0i < xs_2.y)));
                let t_18 = (t_17 + (select(0i, 1i, (0i < xs_2.z)))) + (select(0i, 1i, (0i < xs_2.w)));
                v_1 = t_18;
                continuing { tile_1++; break if tile_1 >= t_14; }
            } }
            let t_19 = v_1;
            let t_20 = t_14 * 1024i;
            var v_2 = t_19;
            let t_21 = (lane_1 + t_12) + t_20;
            var turn_1 = 0i;
            if turn_1 < ((((t_6 + t_13) - t_20) + 255i) >> 8u) { loop {
                let t_22 = v_2;
                let x_1 = xs_1[(t_21 + (turn_1 * 256i)) >> 2u][(t_21 + (turn_1 * 256i)) & 3i];
                v_2 = t_22 + (select(0i, 1i, (0i < x_1)));
                continuing { turn_1++; break if turn_1 >= ((((t_6 + t_13) - t_20) + 255i) >> 8u); }
            } }
            let t_23 = v_2;
            scan_grid_1[lane_1] = t_23;
            workgroupBarrier();
            if t_7 {
                let scan_grid_2 = scan_grid_1[t_8];
                var v_3 = scan_grid_2;
                for (var column_1 = 1i; column_1 < 16i; column_1++) {
                    let t_24 = v_3;
                    let scan_grid_3 = scan_grid_1[t_8 + column_1];
                    v_3 = t_24 + scan_grid_3;
                }
                let t_25 = v_3;
                scan_rows_1[lane_1] = t_25;
            }
            workgroupBarrier();
            if t_9 {
                var v_4 = 0i;
                for (var row_1 = 0i; row_1 < 16i; row_1++) {
                    let t_26 = v_4;
                    let scan_rows_2 = scan_rows_1[row_1];
                    v_4 = t_26 + scan_rows_2;
                }
                let t_27 = v_4;
                scan_rows_1[16i] = t_27;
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

// filter_combine at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<i32>;
@group(0) @binding(3) var<storage, read_write> prefixes_1: array<i32>;
var<workgroup> scan_grid_4: array<i32, 256>;
var<workgroup> scan_rows_4: array<i32, 17>;
var<workgroup> scan_rows_5: array<i32, 17>;
var<workgroup> scan_grid_5: array<i32, 256>;

@compute @workgroup_size(256)
fn main_filter_combine_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let lane_2 = i32(wyn_lane);
    let t_28 = params_2.value_1;
    var v_5 = 0i;
    var v_6 = 0i;
    let t_29 = t_28 - 1i;
    let t_30 = lane_2 * (-16i);
    let t_31 = lane_2 * 16i;
    let t_32 = lane_2 == 0i;
    let t_33 = lane_2 >> 4u;
    let t_34 = (lane_2 & 15i) == 0i;
    var tile_2 = 0i;
    if tile_2 < ((t_28 + 255i) >> 8u) { loop {
        let t_35 = v_5;
        let t_36 = v_6;
        let t_37 = tile_2 * 256i;
        let t_38 = lane_2 + t_37;
        let i_1 = min(t_38, t_29);
        let partials_3 = partials_2[i_1];
        let t_39 = min((t_28 - t_37), 256i);
        let t_40 = (t_39 + 15i) >> 4u;
        scan_grid_4[lane_2] = partials_3;
        scan_grid_5[lane_2] = partials_3;
        workgroupBarrier();
        if lane_2 < t_40 {
            let scan_grid_6 = scan_grid_4[t_31];
            let scan_grid_7 = scan_grid_5[t_31];
            var v_7 = scan_grid_6;
            var v_8 = scan_grid_7;
            var column_2 = 1i;
            if column_2 < (min((t_30 + t_39), 16i)) { loop {
                let t_41 = v_7;
                let t_42 = v_8;
                let t_43 = t_31 + column_2;
                let scan_grid_8 = scan_grid_4[t_43];
                let scan_grid_9 = scan_grid_5[t_43];
                scan_grid_4[t_43] = t_41;
                scan_grid_5[t_43] = t_42;
                v_7 = t_41 + scan_grid_8;
                v_8 = t_42 + scan_grid_9;
                continuing { column_2++; break if column_2 >= (min((t_30 + t_39), 16i)); }
            } }
            let t_44 = v_7;
            let t_45 = v_8;
            scan_rows_4[lane_2] = t_44;
            scan_rows_5[lane_2] = t_45;
        }
        workgroupBarrier();
        if t_32 {
            var v_9 = t_35;
            var v_10 = t_36;
            var row_2 = 0i;
            if row_2 < t_40 { loop {
                let t_46 = v_9;
                let t_47 = v_10;
                let scan_rows_6 = scan_rows_4[row_2];
                let scan_rows_7 = scan_rows_5[row_2];
                scan_rows_4[row_2] = t_46;
                scan_rows_5[row_2] = t_47;
                v_9 = t_46 + scan_rows_6;
                v_10 = t_47 + scan_rows_7;
                continuing { row_2++; break if row_2 >= t_40; }
            } }
            let t_48 = v_9;
            let t_49 = v_10;
            scan_rows_4[16i] = t_48;
            scan_rows_5[16i] = t_49;
        }
        workgroupBarrier();
        let scan_rows_8 = scan_rows_4[16i];
        let scan_rows_9 = scan_rows_5[16i];
        let scan_rows_10 = scan_rows_5[min(t_33, (t_40 - 1i))];
        let scan_grid_10 = scan_grid_5[lane_2];
        let t_50 = select((scan_rows_10 + scan_grid_10), scan_rows_10, t_34);
        if t_38 < t_28 {
            prefixes_1[i_1] = partials_3 + t_50;
        }
        v_5 = scan_rows_8;
        v_6 = scan_rows_9;
        continuing { tile_2++; break if tile_2 >= ((t_28 + 255i) >> 8u); }
    } }
    let t_51 = v_5;
    workgroupBarrier();
    if t_32 {
        atomicStore(&wyn_state[8i], u32(t_51));
    }
    wyn_check_loops(params_2.two, 1u);
    wyn_report(params_2.token);
}

// filter at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_3: Params_1;
@group(0) @binding(2) var<storage, read> prefixes_2: array<i32>;
@group(0) @binding(3) var<storage, read> xs_3: array<vec4<i32>>;
@group(0) @binding(4) var<storage, read_write> result_1: array<i32>;
var<workgroup> scan_rows_11: array<i32, 17>;
var<workgroup> scan_grid_11: array<i32, 256>;

@compute @workgroup_size(256)
fn main_filter_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_2 = i32(wyn_group.x);
    let lane_3 = i32(wyn_lane);
    let t_52 = params_3.value_1;
    let t_53 = params_3.value_2;
    let t_54 = t_53 >> 4u;
    let size_2 = params_3.size_1;
    let rounds_2 = params_3.rounds_1;
    let t_55 = group_2 * rounds_2;
    let t_56 = t_54 * 16i;
    let t_57 = lane_3 * 4i;
    let t_58 = lane_3 < 16i;
    let t_59 = lane_3 * 16i;
    let t_60 = lane_3 == 0i;
    let t_61 = lane_3 >> 4u;
    let t_62 = min(t_61, 15i);
    let t_63 = (lane_3 & 15i) == 0i;
    let t_64 = lane_3 * (-16i);
    var round_2 = 0i;
    if round_2 < rounds_2 { loop {
        let t_65 = t_55 + round_2;
        if t_65 < t_52 {
            let t_66 = t_65 * t_54;
            var v_11 = 0i;
            if t_65 == 0i {
                v_11 = 0i;
            } else {
                let prefixes_3 = prefixes_2[t_65 - 1i];
                v_11 = prefixes_3;
            }
            let t_67 = v_11;
            let prefixes_4 = prefixes_2[t_65];
            let t_68 = t_66 * 16i;
            let t_69 = select(0i, (max((min((size_2 - t_68), t_56)), 0i)), (0i < ((t_67 * (-1i)) + prefixes_4)));
            if wyn_lane == 0u { broadcast_1 = t_69; }
            let t_70 = workgroupUniformLoad(&broadcast_1);
            let t_71 = t_70 >> 12u;
            var v_12 = 0i;
            let t_72 = t_57 + (t_66 * 4i);
            var tile_3 = 0i;
            if tile_3 < t_71 { loop {
                let t_73 = v_12;
                let t_74 = t_72 + (tile_3 * 1024i);
                let xs_4 = xs_3[t_74];
                let xs_5 = xs_3[(t_74 + 1i)];
                let xs_6 = xs_3[(t_74 + 2i)];
                let xs_7 = xs_3[(t_74 + 3i)];
                let t_75 = 0i < xs_4.x;
                let t_76 = 0i < xs_4.y;
                let t_77 = 0i < xs_4.z;
                let t_78 = 0i < xs_4.w;
                let t_79 = 0i < xs_5.x;
                let t_80 = 0i < xs_5.y;
                let t_81 = 0i < xs_5.z;
                let t_82 = 0i < xs_5.w;
                let t_83 = 0i < xs_6.x;
                let t_84 = 0i < xs_6.y;
                let t_85 = 0i < xs_6.z;
                let t_86 = 0i < xs_6.w;
                let t_87 = 0i < xs_7.x;
                let t_88 = 0i < xs_7.y;
                let t_89 = 0i < xs_7.z;
                let t_90 = 0i < xs_7.w;
                let t_91 = select(0i, 1i, t_75);
                let t_92 = select(0i, 1i, t_76);
                let t_93 = select(0i, 1i, t_77);
                let t_94 = select(0i, 1i, t_78);
                let t_95 = select(0i, 1i, t_79);
                let t_96 = select(0i, 1i, t_80);
                let t_97 = select(0i, 1i, t_81);
                let t_98 = select(0i, 1i, t_82);
                let t_99 = ((((((t_91 + t_92) + t_93) + t_94) + t_95) + t_96) + t_97) + t_98;
                let t_100 = select(0i, 1i, t_83);
                let t_101 = select(0i, 1i, t_84);
                let t_102 = select(0i, 1i, t_85);
                let t_103 = select(0i, 1i, t_86);
                let t_104 = select(0i, 1i, t_87);
                let t_105 = select(0i, 1i, t_88);
                let t_106 = (((((t_99 + t_100) + t_101) + t_102) + t_103) + t_104) + t_105;
                let t_107 = select(0i, 1i, t_89);
                scan_grid_11[lane_3] = (t_106 + t_107) + (select(0i, 1i, t_90));
                workgroupBarrier();
                if t_58 {
                    let scan_grid_12 = scan_grid_11[t_59];
                    var v_13 = scan_grid_12;
                    for (var column_3 = 1i; column_3 < 16i; column_3++) {
                        let t_108 = v_13;
                        let t_109 = t_59 + column_3;
                        let scan_grid_13 = scan_grid_11[t_109];
                        scan_grid_11[t_109] = t_108;
                        v_13 = t_108 + scan_grid_13;
                    }
                    let t_110 = v_13;
                    scan_rows_11[lane_3] = t_110;
                }
                workgroupBarrier();
                if t_60 {
                    var v_14 = t_73;
                    for (var row_3 = 0i; row_3 < 16i; row_3++) {
                        let t_111 = v_14;
                        let scan_rows_12 = scan_rows_11[row_3];
                        scan_rows_11[row_3] = t_111;
                        v_14 = t_111 + scan_rows_12;
                    }
                    let t_112 = v_14;
                    scan_rows_11[16i] = t_112;
                }
                workgroupBarrier();
                let scan_rows_13 = scan_rows_11[16i];
                let scan_rows_14 = scan_rows_11[t_62];
                let scan_grid_14 = scan_grid_11[lane_3];
                let t_113 = select((scan_rows_14 + scan_grid_14), scan_rows_14, t_63);
                let t_114 = t_91 + t_113;
                let t_115 = t_92 + t_114;
                let t_116 = t_93 + t_115;
                let t_117 = t_94 + t_116;
                let t_118 = t_95 + t_117;
                let t_119 = t_96 + t_118;
                let t_120 = t_97 + t_119;
                let t_121 = t_98 + t_120;
                let t_122 = t_100 + t_121;
                let t_123 = t_101 + t_122;
                let t_124 = t_102 + t_123;
                let t_125 = t_103 + t_124;
                let t_126 = t_104 + t_125;
                let t_127 = t_105 + t_126;
                let t_128 = t_107 + t_127;
                if t_75 {
                    result_1[t_67 + t_113] = xs_4.x;
                }
                if t_76 {
                    result_1[t_67 + t_114] = xs_4.y;
                }
                if t_77 {
                    result_1[t_67 + t_115] = xs_4.z;
                }
                if t_78 {
                    result_1[t_67 + t_116] = xs_4.w;
                }
                if t_79 {
                    result_1[t_67 + t_117] = xs_5.x;
                }
                if t_80 {
                    result_1[t_67 + t_118] = xs_5.y;
                }
                if t_81 {
                    result_1[t_67 + t_119] = xs_5.z;
                }
                if t_82 {
                    result_1[t_67 + t_120] = xs_5.w;
                }
                if t_83 {
                    result_1[t_67 + t_121] = xs_6.x;
                }
                if t_84 {
                    result_1[t_67 + t_122] = xs_6.y;
                }
                if t_85 {
                    result_1[t_67 + t_123] = xs_6.z;
                }
                if t_86 {
                    result_1[t_67 + t_124] = xs_6.w;
                }
                if t_87 {
                    result_1[t_67 + t_125] = xs_7.x;
                }
                if t_88 {
                    result_1[t_67 + t_126] = xs_7.y;
                }
                if t_89 {
                    result_1[t_67 + t_127] = xs_7.z;
                }
                if t_90 {
                    result_1[t_67 + t_128] = xs_7.w;
                }
                v_12 = scan_rows_13;
                continuing { tile_3++; break if tile_3 >= t_71; }
            } }
            let t_129 = v_12;
            let t_130 = t_71 * 4096i;
            let t_131 = t_70 - t_130;
            var v_15 = t_129;
            let t_132 = t_57 + t_130;
            let t_133 = t_70 - 1i;
            var tile_4 = 0i;
            if tile_4 < ((t_131 + 1023i) >> 10u) { loop {
                let t_134 = v_15;
                let t_135 = tile_4 * 1024i;
                let t_136 = t_132 + t_135;
                let i_2 = min(t_136, t_133);
                let t_137 = t_136 + 1i;
                let i_3 = min(t_137, t_133);
                let t_138 = t_136 + 2i;
                let i_4 = min(t_138, t_133);
                let t_139 = t_136 + 3i;
                let i_5 = min(t_139, t_133);
                let x_2 = xs_3[(t_68 + i_2) >> 2u][(t_68 + i_2) & 3i];
                let x_3 = xs_3[(t_68 + i_3) >> 2u][(t_68 + i_3) & 3i];
                let x_4 = xs_3[(t_68 + i_4) >> 2u][(t_68 + i_4) & 3i];
                let x_5 = xs_3[(t_68 + i_5) >> 2u][(t_68 + i_5) & 3i];
                let t_140 = 0i < x_2;
                let t_141 = 0i < x_3;
                let t_142 = 0i < x_4;
                let t_143 = 0i < x_5;
                let t_144 = t_137 < t_70;
                let t_145 = t_138 < t_70;
                let t_146 = t_139 < t_70;
                let t_147 = select(0i, 1i, t_140);
                let t_148 = select(0i, 1i, t_141);
                let t_149 = select(t_147, (t_147 + t_148), t_144);
                let t_150 = select(0i, 1i, t_142);
                let t_151 = select(t_149, (t_149 + t_150), t_145);
                let t_152 = min(((((t_131 - t_135) - 1i) >> 2u) + 1i), 256i);
                let t_153 = (t_152 + 15i) >> 4u;
                scan_grid_11[lane_3] = select(t_151, (t_151 + (select(0i, 1i, t_143))), t_146);
                workgroupBarrier();
                if lane_3 < t_153 {
                    let scan_grid_15 = scan_grid_11[t_59];
                    var v_16 = scan_grid_15;
                    var column_4 = 1i;
                    if column_4 < (min((t_64 + t_152), 16i)) { loop {
                        let t_154 = v_16;
                        let t_155 = t_59 + column_4;
                        let scan_grid_16 = scan_grid_11[t_155];
                        scan_grid_11[t_155] = t_154;
                        v_16 = t_154 + scan_grid_16;
                        continuing { column_4++; break if column_4 >= (min((t_64 + t_152), 16i)); }
                    } }
                    let t_156 = v_16;
                    scan_rows_11[lane_3] = t_156;
                }
                workgroupBarrier();
                if t_60 {
                    var v_17 = t_134;
                    var row_4 = 0i;
                    if row_4 < t_153 { loop {
                        let t_157 = v_17;
                        let scan_rows_15 = scan_rows_11[row_4];
                        scan_rows_11[row_4] = t_157;
                        v_17 = t_157 + scan_rows_15;
                        continuing { row_4++; break if row_4 >= t_153; }
                    } }
                    let t_158 = v_17;
                    scan_rows_11[16i] = t_158;
                }
                workgroupBarrier();
                let scan_rows_16 = scan_rows_11[16i];
                let scan_rows_17 = scan_rows_11[min(t_61, (t_153 - 1i))];
                let scan_grid_17 = scan_grid_11[lane_3];
                let t_159 = select((scan_rows_17 + scan_grid_17), scan_rows_17, t_63);
                let t_160 = t_147 + t_159;
                let t_161 = t_148 + t_160;
                let t_162 = t_150 + t_161;
                if t_136 < t_70 {
                    if t_140 {
                        result_1[t_67 + t_159] = x_2;
                    }
                }
                if t_144 {
                    if t_141 {
                        result_1[t_67 + t_160] = x_3;
                    }
                }
                if t_145 {
                    if t_142 {
                        result_1[t_67 + t_161] = x_4;
                    }
                }
                if t_146 {
                    if t_143 {
                        result_1[t_67 + t_162] = x_5;
                    }
                }
                v_15 = scan_rows_16;
                continuing { tile_4++; break if tile_4 >= ((t_131 + 1023i) >> 10u); }
            } }
        }
        continuing { round_2++; break if round_2 >= rounds_2; }
    } }
    wyn_check_loops(params_3.two, 1u);
    wyn_report(params_3.token);
}

// map at line 3: a thread for each element
@group(0) @binding(0) var<uniform> params_4: Params_3;
@group(0) @binding(2) var<storage, read> array_1: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> result_2: array<vec4<i32>>;

@compute @workgroup_size(256)
fn main_map_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_3 = i32(wyn_group.x);
    let lane_4 = i32(wyn_lane);
    let kept_1 = params_4.kept_1;
    let rounds_3 = params_4.rounds_1;
    let t_163 = lane_4 + ((group_3 * rounds_3) * 256i);
    let t_164 = kept_1 >> 2u;
    var round_3 = 0i;
    if round_3 < rounds_3 { loop {
        let tile_5 = t_163 + (round_3 * 256i);
        if tile_5 < t_164 {
            let array_2 = array_1[tile_5];
            result_2[tile_5] = vec4(array_2.x * array_2.x, array_2.y * array_2.y, array_2.z * array_2.z, array_2.w * array_2.w);
        }
        continuing { round_3++; break if round_3 >= rounds_3; }
    } }
    if ((group_3 * 256i) + lane_4) < 1i {
        let t_165 = ((group_3 * 1024i) + (lane_4 * 4i)) + (t_164 * 4i);
        var i_6 = t_165;
        if i_6 < (min((t_165 + 4i), kept_1)) { loop {
            let x_6 = array_1[(i_6) >> 2u][(i_6) & 3i];
            result_2[(i_6) >> 2u][(i_6) & 3i] = x_6 * x_6;
            continuing { i_6++; break if i_6 >= (min((t_165 + 4i), kept_1)); }
        } }
    }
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
