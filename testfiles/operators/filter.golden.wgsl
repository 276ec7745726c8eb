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
var<workgroup> scan_rows_1: array<i32, 16>;
var<workgroup> scan_grid_1: array<i32, 256>;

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
    for (var round_1 = 0i; round_1 < rounds_1; round_1++) {
        let t_10 = t_4 + round_1;
        if t_10 < t_1 {
            let t_11 = t_10 * t_3;
            let t_12 = t_11 * 16i;
            let t_13 = max((min((size_1 - t_12), t_5)), 0i);
            workgroupBarrier();
            let t_14 = t_13 >> 10u;
            var v_1 = 0i;
            let t_15 = lane_1 + (t_11 * 4i);
            for (var tile_1 = 0i; tile_1 < t_14; tile_1++) {
                let t_16 = v_1;
                let xs_2 = xs_1[(t_15 + (tile_1 * 256i))];
                let t_17 = (t_16 + (select(0i, 1i, (0i < xs_2.x)))) + (select(0i, 1i, (0i < xs_2.y)));
                let t_18 = (t_17 + (select(0i, 1i, (0i < xs_2.z)))) + (select(0i, 1i, (0i < xs_2.w)));
                v_1 = t_18;
            }
            let t_19 = v_1;
            let t_20 = t_14 * 1024i;
            var v_2 = t_19;
            let t_21 = (lane_1 + t_12) + t_20;
            for (var turn_1 = 0i; turn_1 < ((((t_6 + t_13) - t_20) + 255i) >> 8u); turn_1++) {
                let t_22 = v_2;
                let x_1 = xs_1[(t_21 + (turn_1 * 256i)) >> 2u][(t_21 + (turn_1 * 256i)) & 3i];
                v_2 = t_22 + (select(0i, 1i, (0i < x_1)));
            }
            let t_23 = v_2;
            workgroupBarrier();
            scan_grid_1[lane_1] = t_23;
            workgroupBarrier();
            if t_7 {
                let scan_grid_2 = scan_grid_1[t_8];
                var v_3 = scan_grid_2;
                for (var column_1 = 1i; column_1 < 16i; column_1++) {
                    let t_24 = v_3;
                    let t_25 = t_8 + column_1;
                    let scan_grid_3 = scan_grid_1[t_25];
                    let t_26 = t_24 + scan_grid_3;
                    scan_grid_1[t_25] = t_26;
                    v_3 = t_26;
                }
            }
            workgroupBarrier();
            if t_9 {
                scan_rows_1[0i] = 0i;
                var v_4 = 0i;
                for (var row_1 = 1i; row_1 < 16i; row_1++) {
                    let t_27 = v_4;
                    let scan_grid_4 = scan_grid_1[(row_1 * 16i) - 1i];
                    let t_28 = t_27 + scan_grid_4;
                    scan_rows_1[row_1] = t_28;
                    v_4 = t_28;
                }
            }
            workgroupBarrier();
            let scan_rows_2 = scan_rows_1[15i];
            let scan_grid_5 = scan_grid_1[255i];
            if t_9 {
                partials_1[t_10] = scan_rows_2 + scan_grid_5;
            }
            workgroupBarrier();
        }
    }
    wyn_check_loops(params_1.two, 1u);
    wyn_report(params_1.token);
}

// filter_combine at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_2: Params_2;
@group(0) @binding(2) var<storage, read> partials_2: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> prefixes_1: array<vec4<i32>>;
var<workgroup> scan_rows_3: array<i32, 16>;
var<workgroup> scan_rows_4: array<i32, 16>;
var<workgroup> scan_grid_6: array<i32, 256>;
var<workgroup> scan_grid_7: array<i32, 256>;

@compute @workgroup_size(256)
fn main_filter_combine_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let lane_2 = i32(wyn_lane);
    let t_29 = params_2.value_1;
    workgroupBarrier();
    let t_30 = t_29 >> 12u;
    var v_5 = 0i;
    var v_6 = 0i;
    let t_31 = lane_2 * 4i;
    let t_32 = lane_2 < 16i;
    let t_33 = lane_2 * 16i;
    let t_34 = lane_2 == 0i;
    let t_35 = max((lane_2 - 1i), 0i);
    let t_36 = t_35 >> 4u;
    for (var tile_2 = 0i; tile_2 < t_30; tile_2++) {
        let t_37 = v_5;
        let t_38 = v_6;
        let t_39 = t_31 + (tile_2 * 1024i);
        let partials_3 = partials_2[t_39];
        let t_40 = t_39 + 1i;
        let partials_4 = partials_2[t_40];
        let t_41 = t_39 + 2i;
        let partials_5 = partials_2[t_41];
        let t_42 = t_39 + 3i;
        let partials_6 = partials_2[t_42];
        let t_43 = partials_3.x + partials_3.y;
        let t_44 = t_43 + partials_3.z;
        let t_45 = t_44 + partials_3.w;
        let t_46 = t_45 + partials_4.x;
        let t_47 = t_46 + partials_4.y;
        let t_48 = t_47 + partials_4.z;
        workgroupBarrier();
        let t_49 = ((partials_5.y + partials_5.z) + partials_5.w) + partials_6.x;
        let t_50 = (((t_49 + partials_6.y) + partials_6.z) + partials_6.w) + ((t_48 + partials_4.w) + partials_5.x);
        scan_grid_6[lane_2] = t_50;
        scan_grid_7[lane_2] = t_50;
        workgroupBarrier();
        if t_32 {
            let scan_grid_8 = scan_grid_6[t_33];
            let scan_grid_9 = scan_grid_7[t_33];
            var v_7 = scan_grid_8;
            var v_8 = scan_grid_9;
            for (var column_2 = 1i; column_2 < 16i; column_2++) {
                let t_51 = v_7;
                let t_52 = v_8;
                let t_53 = t_33 + column_2;
                let scan_grid_10 = scan_grid_6[t_53];
                let scan_grid_11 = scan_grid_7[t_53];
                let t_54 = t_51 + scan_grid_10;
                scan_grid_6[t_53] = t_54;
                let t_55 = t_52 + scan_grid_11;
                scan_grid_7[t_53] = t_55;
                v_7 = t_54;
                v_8 = t_55;
            }
        }
        workgroupBarrier();
        if t_34 {
            scan_rows_3[0i] = t_37;
            scan_rows_4[0i] = t_38;
            var v_9 = t_37;
            var v_10 = t_38;
            for (var row_2 = 1i; row_2 < 16i; row_2++) {
                let t_56 = v_9;
                let t_57 = v_10;
                let t_58 = (row_2 * 16i) - 1i;
                let scan_grid_12 = scan_grid_6[t_58];
                let scan_grid_13 = scan_grid_7[t_58];
                let t_59 = t_56 + scan_grid_12;
                scan_rows_3[row_2] = t_59;
                let t_60 = t_57 + scan_grid_13;
                scan_rows_4[row_2] = t_60;
                v_9 = t_59;
                v_10 = t_60;
            }
        }
        workgroupBarrier();
        let scan_rows_5 = scan_rows_4[t_36];
        let scan_grid_14 = scan_grid_7[t_35];
        let t_61 = select((scan_rows_5 + scan_grid_14), t_38, t_34);
        let scan_rows_6 = scan_rows_3[15i];
        let scan_rows_7 = scan_rows_4[15i];
        let scan_grid_15 = scan_grid_6[255i];
        let scan_grid_16 = scan_grid_7[255i];
        let t_62 = t_48 + t_61;
        let t_63 = t_62 + partials_4.w;
        let t_64 = partials_5.x + partials_5.y;
        let t_65 = t_64 + partials_5.z;
        let t_66 = t_65 + partials_5.w;
        let t_67 = t_66 + partials_6.x;
        let t_68 = t_67 + partials_6.y;
        let t_69 = (t_68 + partials_6.z) + t_63;
        prefixes_1[t_39] = vec4(partials_3.x + t_61, t_43 + t_61, t_44 + t_61, t_45 + t_61);
        prefixes_1[t_40] = vec4(t_46 + t_61, t_47 + t_61, t_62, t_63);
        prefixes_1[t_41] = vec4(partials_5.x + t_63, t_64 + t_63, t_65 + t_63, t_66 + t_63);
        prefixes_1[t_42] = vec4(t_67 + t_63, t_68 + t_63, t_69, t_69 + partials_6.w);
        v_5 = scan_rows_6 + scan_grid_15;
        v_6 = scan_rows_7 + scan_grid_16;
    }
    let t_70 = v_5;
    let t_71 = v_6;
    let t_72 = t_30 * 4096i;
    let t_73 = t_29 - t_72;
    var v_11 = t_70;
    var v_12 = t_71;
    let t_74 = t_31 + t_72;
    let t_75 = t_29 - 1i;
    for (var tile_3 = 0i; tile_3 < ((t_73 + 1023i) >> 10u); tile_3++) {
        let t_76 = v_11;
        let t_77 = v_12;
        let t_78 = tile_3 * 1024i;
        let t_79 = t_74 + t_78;
        let i_1 = min(t_79, t_75);
        let t_80 = t_79 + 1i;
        let i_2 = min(t_80, t_75);
        let t_81 = t_79 + 2i;
        let i_3 = min(t_81, t_75);
        let t_82 = t_79 + 3i;
        let i_4 = min(t_82, t_75);
        let partials_7 = partials_2[(i_1) >> 2u][(i_1) & 3i];
        let partials_8 = partials_2[(i_2) >> 2u][(i_2) & 3i];
        let partials_9 = partials_2[(i_3) >> 2u][(i_3) & 3i];
        let partials_10 = partials_2[(i_4) >> 2u][(i_4) & 3i];
        let t_83 = t_80 < t_29;
        let t_84 = t_81 < t_29;
        let t_85 = t_82 < t_29;
        let t_86 = partials_7 + partials_8;
        let t_87 = select(partials_7, t_86, t_83);
        let t_88 = select(t_87, (partials_9 + t_87), t_84);
        let t_89 = select(t_88, (partials_10 + t_88), t_85);
        let t_90 = min((((t_73 - t_78) - 1i) >> 2u), 255i);
        workgroupBarrier();
        scan_grid_6[lane_2] = t_89;
        scan_grid_7[lane_2] = t_89;
        workgroupBarrier();
        if t_32 {
            let scan_grid_17 = scan_grid_6[t_33];
            let scan_grid_18 = scan_grid_7[t_33];
            var v_13 = scan_grid_17;
            var v_14 = scan_grid_18;
            for (var column_3 = 1i; column_3 < 16i; column_3++) {
                let t_91 = v_13;
                let t_92 = v_14;
                let t_93 = t_33 + column_3;
                let scan_grid_19 = scan_grid_6[t_93];
                let scan_grid_20 = scan_grid_7[t_93];
                let t_94 = t_91 + scan_grid_19;
                scan_grid_6[t_93] = t_94;
                let t_95 = t_92 + scan_grid_20;
                scan_grid_7[t_93] = t_95;
                v_13 = t_94;
                v_14 = t_95;
            }
        }
        workgroupBarrier();
        if t_34 {
            scan_rows_3[0i] = t_76;
            scan_rows_4[0i] = t_77;
            var v_15 = t_76;
            var v_16 = t_77;
            for (var row_3 = 1i; row_3 < 16i; row_3++) {
                let t_96 = v_15;
                let t_97 = v_16;
                let t_98 = (row_3 * 16i) - 1i;
                let scan_grid_21 = scan_grid_6[t_98];
                let scan_grid_22 = scan_grid_7[t_98];
                let t_99 = t_96 + scan_grid_21;
                scan_rows_3[row_3] = t_99;
                let t_100 = t_97 + scan_grid_22;
                scan_rows_4[row_3] = t_100;
                v_15 = t_99;
                v_16 = t_100;
            }
        }
        workgroupBarrier();
        let scan_rows_8 = scan_rows_4[t_36];
        let scan_grid_23 = scan_grid_7[t_35];
        let t_101 = select((scan_rows_8 + scan_grid_23), t_77, t_34);
        let t_102 = t_90 >> 4u;
        let scan_rows_9 = scan_rows_3[t_102];
        let scan_rows_10 = scan_rows_4[t_102];
        let scan_grid_24 = scan_grid_6[t_90];
        let scan_grid_25 = scan_grid_7[t_90];
        if t_79 < t_29 {
            prefixes_1[(i_1) >> 2u][(i_1) & 3i] = partials_7 + t_101;
        }
        if t_83 {
            prefixes_1[(i_2) >> 2u][(i_2) & 3i] = t_86 + t_101;
        }
        if t_84 {
            prefixes_1[(i_3) >> 2u][(i_3) & 3i] = (t_86 + partials_9) + t_101;
        }
        if t_85 {
            prefixes_1[(i_4) >> 2u][(i_4) & 3i] = ((t_86 + partials_9) + partials_10) + t_101;
        }
        v_11 = scan_rows_9 + scan_grid_24;
        v_12 = scan_rows_10 + scan_grid_25;
    }
    let t_103 = v_11;
    workgroupBarrier();
    if t_34 {
        atomicStore(&wyn_state[8i], u32(t_103));
    }
    wyn_check_loops(params_2.two, 1u);
    wyn_report(params_2.token);
}

// filter at line 3: a workgroup for each chunk
@group(0) @binding(0) var<uniform> params_3: Params_1;
@group(0) @binding(2) var<storage, read> prefixes_2: array<i32>;
@group(0) @binding(3) var<storage, read> xs_3: array<vec4<i32>>;
@group(0) @binding(4) var<storage, read_write> result_1: array<i32>;
var<workgroup> scan_rows_11: array<i32, 16>;
var<workgroup> scan_grid_26: array<i32, 256>;

@compute @workgroup_size(256)
fn main_filter_1(
    @builtin(workgroup_id) wyn_group: vec3<u32>,
    @builtin(local_invocation_index) wyn_lane: u32,
) {
    let group_2 = i32(wyn_group.x);
    let lane_3 = i32(wyn_lane);
    let t_104 = params_3.value_1;
    let t_105 = params_3.value_2;
    let t_106 = t_105 >> 4u;
    let size_2 = params_3.size_1;
    let rounds_2 = params_3.rounds_1;
    let t_107 = group_2 * rounds_2;
    let t_108 = t_106 * 16i;
    let t_109 = lane_3 * 4i;
    let t_110 = lane_3 < 16i;
    let t_111 = lane_3 * 16i;
    let t_112 = lane_3 == 0i;
    let t_113 = max((lane_3 - 1i), 0i);
    let t_114 = t_113 >> 4u;
    for (var round_2 = 0i; round_2 < rounds_2; round_2++) {
        let t_115 = t_107 + round_2;
        if t_115 < t_104 {
            let t_116 = t_115 * t_106;
            var v_17 = 0i;
            if t_115 == 0i {
                v_17 = 0i;
            } else {
                let prefixes_3 = prefixes_2[t_115 - 1i];
                v_17 = prefixes_3;
            }
            let t_117 = v_17;
            let prefixes_4 = prefixes_2[t_115];
            let t_118 = t_116 * 16i;
            let t_119 = select(0i, (max((min((size_2 - t_118), t_108)), 0i)), (t_117 < prefixes_4));
            if wyn_lane == 0u { broadcast_1 = t_119; }
            let t_120 = workgroupUniformLoad(&broadcast_1);
            workgroupBarrier();
            let t_121 = t_120 >> 12u;
            var v_18 = 0i;
            let t_122 = t_109 + (t_116 * 4i);
            for (var tile_4 = 0i; tile_4 < t_121; tile_4++) {
                let t_123 = v_18;
                let t_124 = t_122 + (tile_4 * 1024i);
                let xs_4 = xs_3[t_124];
                let xs_5 = xs_3[(t_124 + 1i)];
                let xs_6 = xs_3[(t_124 + 2i)];
                let xs_7 = xs_3[(t_124 + 3i)];
                let t_125 = 0i < xs_4.x;
                let t_126 = 0i < xs_4.y;
                let t_127 = 0i < xs_4.z;
                let t_128 = 0i < xs_4.w;
                let t_129 = 0i < xs_5.x;
                let t_130 = 0i < xs_5.y;
                let t_131 = 0i < xs_5.z;
                let t_132 = 0i < xs_5.w;
                let t_133 = 0i < xs_6.x;
                let t_134 = 0i < xs_6.y;
                let t_135 = 0i < xs_6.z;
                let t_136 = 0i < xs_6.w;
                let t_137 = 0i < xs_7.x;
                let t_138 = 0i < xs_7.y;
                let t_139 = 0i < xs_7.z;
                let t_140 = 0i < xs_7.w;
                let t_141 = select(0i, 1i, t_125);
                let t_142 = select(0i, 1i, t_126);
                let t_143 = select(0i, 1i, t_127);
                let t_144 = select(0i, 1i, t_128);
                let t_145 = select(0i, 1i, t_129);
                let t_146 = select(0i, 1i, t_130);
                let t_147 = select(0i, 1i, t_131);
                let t_148 = (((((t_141 + t_142) + t_143) + t_144) + t_145) + t_146) + t_147;
                let t_149 = select(0i, 1i, t_132);
                let t_150 = select(0i, 1i, t_133);
                let t_151 = select(0i, 1i, t_134);
                let t_152 = select(0i, 1i, t_135);
                let t_153 = select(0i, 1i, t_136);
                let t_154 = select(0i, 1i, t_137);
                let t_155 = (((((t_148 + t_149) + t_150) + t_151) + t_152) + t_153) + t_154;
                let t_156 = select(0i, 1i, t_138);
                let t_157 = select(0i, 1i, t_139);
                workgroupBarrier();
                scan_grid_26[lane_3] = ((t_155 + t_156) + t_157) + (select(0i, 1i, t_140));
                workgroupBarrier();
                if t_110 {
                    let scan_grid_27 = scan_grid_26[t_111];
                    var v_19 = scan_grid_27;
                    for (var column_4 = 1i; column_4 < 16i; column_4++) {
                        let t_158 = v_19;
                        let t_159 = t_111 + column_4;
                        let scan_grid_28 = scan_grid_26[t_159];
                        let t_160 = t_158 + scan_grid_28;
                        scan_grid_26[t_159] = t_160;
                        v_19 = t_160;
                    }
                }
                workgroupBarrier();
                if t_112 {
                    scan_rows_11[0i] = t_123;
                    var v_20 = t_123;
                    for (var row_4 = 1i; row_4 < 16i; row_4++) {
                        let t_161 = v_20;
                        let scan_grid_29 = scan_grid_26[(row_4 * 16i) - 1i];
                        let t_162 = t_161 + scan_grid_29;
                        scan_rows_11[row_4] = t_162;
                        v_20 = t_162;
                    }
                }
                workgroupBarrier();
                let scan_rows_12 = scan_rows_11[t_114];
                let scan_grid_30 = scan_grid_26[t_113];
                let t_163 = select((scan_rows_12 + scan_grid_30), t_123, t_112);
                let scan_rows_13 = scan_rows_11[15i];
                let scan_grid_31 = scan_grid_26[255i];
                let t_164 = t_141 + t_163;
                let t_165 = t_142 + t_164;
                let t_166 = t_143 + t_165;
                let t_167 = t_144 + t_166;
                let t_168 = t_145 + t_167;
                let t_169 = t_146 + t_168;
                let t_170 = t_147 + t_169;
                let t_171 = t_149 + t_170;
                let t_172 = t_150 + t_171;
                let t_173 = t_151 + t_172;
                let t_174 = t_152 + t_173;
                let t_175 = t_153 + t_174;
                let t_176 = t_154 + t_175;
                let t_177 = t_156 + t_176;
                let t_178 = t_157 + t_177;
                if t_125 {
                    result_1[t_117 + t_163] = xs_4.x;
                }
                if t_126 {
                    result_1[t_117 + t_164] = xs_4.y;
                }
                if t_127 {
                    result_1[t_117 + t_165] = xs_4.z;
                }
                if t_128 {
                    result_1[t_117 + t_166] = xs_4.w;
                }
                if t_129 {
                    result_1[t_117 + t_167] = xs_5.x;
                }
                if t_130 {
                    result_1[t_117 + t_168] = xs_5.y;
                }
                if t_131 {
                    result_1[t_117 + t_169] = xs_5.z;
                }
                if t_132 {
                    result_1[t_117 + t_170] = xs_5.w;
                }
                if t_133 {
                    result_1[t_117 + t_171] = xs_6.x;
                }
                if t_134 {
                    result_1[t_117 + t_172] = xs_6.y;
                }
                if t_135 {
                    result_1[t_117 + t_173] = xs_6.z;
                }
                if t_136 {
                    result_1[t_117 + t_174] = xs_6.w;
                }
                if t_137 {
                    result_1[t_117 + t_175] = xs_7.x;
                }
                if t_138 {
                    result_1[t_117 + t_176] = xs_7.y;
                }
                if t_139 {
                    result_1[t_117 + t_177] = xs_7.z;
                }
                if t_140 {
                    result_1[t_117 + t_178] = xs_7.w;
                }
                v_18 = scan_rows_13 + scan_grid_31;
            }
            let t_179 = v_18;
            let t_180 = t_121 * 4096i;
            let t_181 = t_120 - t_180;
            var v_21 = t_179;
            let t_182 = t_109 + t_180;
            let t_183 = t_120 - 1i;
            for (var tile_5 = 0i; tile_5 < ((t_181 + 1023i) >> 10u); tile_5++) {
                let t_184 = v_21;
                let t_185 = tile_5 * 1024i;
                let t_186 = t_182 + t_185;
                let i_5 = min(t_186, t_183);
                let t_187 = t_186 + 1i;
                let i_6 = min(t_187, t_183);
                let t_188 = t_186 + 2i;
                let i_7 = min(t_188, t_183);
                let t_189 = t_186 + 3i;
                let i_8 = min(t_189, t_183);
                let x_2 = xs_3[(t_118 + i_5) >> 2u][(t_118 + i_5) & 3i];
                let x_3 = xs_3[(t_118 + i_6) >> 2u][(t_118 + i_6) & 3i];
                let x_4 = xs_3[(t_118 + i_7) >> 2u][(t_118 + i_7) & 3i];
                let x_5 = xs_3[(t_118 + i_8) >> 2u][(t_118 + i_8) & 3i];
                let t_190 = 0i < x_2;
                let t_191 = 0i < x_3;
                let t_192 = 0i < x_4;
                let t_193 = 0i < x_5;
                let t_194 = t_187 < t_120;
                let t_195 = t_188 < t_120;
                let t_196 = t_189 < t_120;
                let t_197 = select(0i, 1i, t_190);
                let t_198 = select(0i, 1i, t_191);
                let t_199 = select(t_197, (t_197 + t_198), t_194);
                let t_200 = select(0i, 1i, t_192);
                let t_201 = select(t_199, (t_199 + t_200), t_195);
                let t_202 = min((((t_181 - t_185) - 1i) >> 2u), 255i);
                workgroupBarrier();
                scan_grid_26[lane_3] = select(t_201, (t_201 + (select(0i, 1i, t_193))), t_196);
                workgroupBarrier();
                if t_110 {
                    let scan_grid_32 = scan_grid_26[t_111];
                    var v_22 = scan_grid_32;
                    for (var column_5 = 1i; column_5 < 16i; column_5++) {
                        let t_203 = v_22;
                        let t_204 = t_111 + column_5;
                        let scan_grid_33 = scan_grid_26[t_204];
                        let t_205 = t_203 + scan_grid_33;
                        scan_grid_26[t_204] = t_205;
                        v_22 = t_205;
                    }
                }
                workgroupBarrier();
                if t_112 {
                    scan_rows_11[0i] = t_184;
                    var v_23 = t_184;
                    for (var row_5 = 1i; row_5 < 16i; row_5++) {
                        let t_206 = v_23;
                        let scan_grid_34 = scan_grid_26[(row_5 * 16i) - 1i];
                        let t_207 = t_206 + scan_grid_34;
                        scan_rows_11[row_5] = t_207;
                        v_23 = t_207;
                    }
                }
                workgroupBarrier();
                let scan_rows_14 = scan_rows_11[t_114];
                let scan_grid_35 = scan_grid_26[t_113];
                let t_208 = select((scan_rows_14 + scan_grid_35), t_184, t_112);
                let scan_rows_15 = scan_rows_11[t_202 >> 4u];
                let scan_grid_36 = scan_grid_26[t_202];
                let t_209 = t_197 + t_208;
                let t_210 = t_198 + t_209;
                let t_211 = t_200 + t_210;
                if t_186 < t_120 {
                    if t_190 {
                        result_1[t_117 + t_208] = x_2;
                    }
                }
                if t_194 {
                    if t_191 {
                        result_1[t_117 + t_209] = x_3;
                    }
                }
                if t_195 {
                    if t_192 {
                        result_1[t_117 + t_210] = x_4;
                    }
                }
                if t_196 {
                    if t_193 {
                        result_1[t_117 + t_211] = x_5;
                    }
                }
                v_21 = scan_rows_15 + scan_grid_36;
            }
            workgroupBarrier();
        }
    }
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
    let t_212 = lane_4 + ((group_3 * rounds_3) * 256i);
    let t_213 = kept_1 >> 2u;
    for (var round_3 = 0i; round_3 < rounds_3; round_3++) {
        let tile_6 = t_212 + (round_3 * 256i);
        if tile_6 < t_213 {
            let array_2 = array_1[tile_6];
            result_2[tile_6] = vec4(array_2.x * array_2.x, array_2.y * array_2.y, array_2.z * array_2.z, array_2.w * array_2.w);
        }
    }
    if ((group_3 * 256i) + lane_4) < 1i {
        let t_214 = ((group_3 * 1024i) + (lane_4 * 4i)) + (t_213 * 4i);
        for (var i_9 = t_214; i_9 < (min((t_214 + 4i), kept_1)); i_9++) {
            let x_6 = array_1[(i_9) >> 2u][(i_9) & 3i];
            result_2[(i_9) >> 2u][(i_9) & 3i] = x_6 * x_6;
        }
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
