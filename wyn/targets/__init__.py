"""Takes kernels and plans, and gives the text of a shader or a web bundle. Targets only print."""
