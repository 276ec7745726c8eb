"""Takes kernels, and gives the WGSL of one shader. Start at `module`."""
