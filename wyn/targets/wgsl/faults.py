"""The WGSL that records a failed check, in the thread first and in the state buffer at the end."""

from __future__ import annotations

STATE = "@group(0) @binding(1) var<storage, read_write> wyn_state: array<atomic<u32>>;\n"

FUNCTIONS = """\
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
""".replace("    ", "\t")
