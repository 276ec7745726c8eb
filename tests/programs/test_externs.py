"""Linked WGSL functions that take and give arrays."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from black_box import same

import wyn

pytestmark = [pytest.mark.device, pytest.mark.shaders]

PRIMES = [n for n in range(2, 312) if all(n % d for d in range(2, n))]


def fractions(root, count):
    return [int(prime ** (1 / root) % 1 * 2**32) for prime in PRIMES[:count]]


def test_a_linked_compression_function_hashes(build):
    program = build(
        f"""
        #[linked("compress")] extern compress(state: [8]u32, block: [16]u32, k: [64]u32) [8]u32
        def hash(blocks: [][16]u32) [8]u32 =
          foldl(compress(_, _, {fractions(3, 64)}), {fractions(2, 8)}, blocks)
        entry main(messages: [][][16]u32) [][8]u32 = map(hash, messages)
        """,
        link=[Path(__file__).with_name("sha256.wgsl")],
    )
    messages = [bytes([k]) * 100 for k in range(20)]
    padded = b"".join(message + b"\x80" + (800).to_bytes(27) for message in messages)
    digests = b"".join(hashlib.sha256(message).digest() for message in messages)
    got = program.main(np.frombuffer(padded, ">u4").reshape(20, 2, 16))
    same(got, np.frombuffer(digests, ">u4").reshape(20, 8))


def test_arrays_nest_hold_vectors_and_are_checked(build, tmp_path):
    (tmp_path / "turn.wgsl").write_text("""
        fn turn(m: array<array<vec2<f32>, 3>, 2>) -> array<array<vec2<f32>, 1>, 3> {
            return array(array(m[0][0].yx), array(m[1][1].yx), array(m[0][2].yx));
        }
    """)
    program = build(
        """
        #[linked("turn")] extern turn(m: [2][3]vec2f32) [3][1]vec2f32
        entry main(m: [][]vec2f32) [][]vec2f32 = turn(m)
        """,
        link=[tmp_path / "turn.wgsl"],
    )
    m = np.arange(12.0).reshape(2, 3, 2)
    same(program.main(m), m[[0, 1, 0], [0, 1, 2], None, ::-1])
    with pytest.raises(wyn.RunError, match="size 3, but this one has size 2"):
        program.main(m[:, :2])
