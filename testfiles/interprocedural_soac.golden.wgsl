struct Params_1 {
	token: u32,
	two: u32,
	size_1: i32,
	rounds_1: i32,
}

@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;

// map at line 2: a thread for each element
@group(0) @binding(0) var<uniform> params_1: Params_1;
@group(0) @binding(2) var<storage, read> data_1: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> result_1: array<vec4<f32>>;

@compute @workgroup_size(256)
fn main_map_1(
	@builtin(workgroup_id) wyn_group: vec3<u32>,
	@builtin(local_invocation_index) wyn_member: u32,
) {
	let group_1 = i32(wyn_group.x);
	let member_1 = i32(wyn_member);
	let size_1 = params_1.size_1;
	let rounds_1 = params_1.rounds_1;
	let t_1 = member_1 + ((group_1 * rounds_1) * 256i);
	let t_2 = size_1 >> 2u;
	var round_1 = 0i;
	if round_1 < rounds_1 { loop {
		let tile_1 = t_1 + (round_1 * 256i);
		if tile_1 < t_2 {
			let t_3 = data_1[tile_1];
			result_1[tile_1] = vec4(t_3.x * 2.0f, t_3.y * 2.0f, t_3.z * 2.0f, t_3.w * 2.0f);
		}
		continuing { round_1++; break if round_1 >= rounds_1; }
	} }
	if ((group_1 * 256i) + member_1) < 1i {
		let t_4 = ((group_1 * 1024i) + (member_1 * 4i)) + (t_2 * 4i);
		let t_5 = min((t_4 + 4i), size_1);
		var i_1 = t_4;
		if i_1 < t_5 { loop {
			let x_1 = data_1[(i_1) >> 2u][(i_1) & 3i];
			result_1[(i_1) >> 2u][(i_1) & 3i] = x_1 * 2.0f;
			continuing { i_1++; break if i_1 >= t_5; }
		} }
	}
}
