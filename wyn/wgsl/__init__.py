"""The WGSL back end."""
