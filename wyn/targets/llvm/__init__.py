"""Takes kernels and a plan, and gives modules of LLVM IR. Start at `module`.

A workgroup is one SIMD vector, with a thread in each of its elements. A value that is the same in
all of them is *uniform*, and stays a scalar. Any other is *varying*.
"""
