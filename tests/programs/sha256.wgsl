fn rotr(x: u32, n: u32) -> u32 {
    return (x >> n) | (x << (32u - n));
}

// The compression function of SHA-256, as FIPS 180-4 defines it. `k` has its round constants.
fn compress(state: array<u32, 8>, block: array<u32, 16>, k: array<u32, 64>) -> array<u32, 8> {
    var w = block;
    var v = state;
    var rounds = k;
    for (var t = 0; t < 64; t++) {
        let e = v[4];
        let a = v[0];
        let choice = (e & v[5]) ^ (~e & v[6]);
        let t1 = v[7] + (rotr(e, 6u) ^ rotr(e, 11u) ^ rotr(e, 25u)) + choice + rounds[t] + w[t % 16];
        let majority = (a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]);
        let t2 = (rotr(a, 2u) ^ rotr(a, 13u) ^ rotr(a, 22u)) + majority;
        v = array(t1 + t2, a, v[1], v[2], v[3] + t1, e, v[5], v[6]);
        let x = w[(t + 1) % 16];
        let y = w[(t + 14) % 16];
        let mixed = (rotr(x, 7u) ^ rotr(x, 18u) ^ (x >> 3u)) + (rotr(y, 17u) ^ rotr(y, 19u) ^ (y >> 10u));
        w[t % 16] += mixed + w[(t + 9) % 16];
    }
    var sums = state;
    for (var i = 0; i < 8; i++) {
        sums[i] += v[i];
    }
    return sums;
}
