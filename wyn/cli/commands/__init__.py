"""One module for each command, with `add_options(parser)` and `main(options) -> exit status`."""
