"""The compiler's limits. Each is far above real use, and passing one is a compile error."""

MAX_SOURCE_BYTES = 16 * 2**20
"""The size of one source file."""

MAX_NESTING = 10_000
"""How deep an expression, pattern or type nests. Each operator of `a + b + c` adds a level."""

MAX_TYPE_SIZE = 50_000
"""The number of parts in one type, written out in full."""

MAX_MATCH_STEPS = 1_000_000
"""The work spent on proving one `match` exhaustive."""

MAX_FUNCTOR_APPLICATIONS = 10_000
"""The number of functor applications, counting those inside other functors each time."""

MAX_SPECIALIZATION_STEPS = 2_000_000
"""The expressions evaluated and values passed in specializing one entry."""

MAX_ERRORS = 50
"""The number of errors reported at once."""

MAX_INLINED_STATEMENTS = 500_000
"""The operations in one entry, were every call inlined."""

MAX_EXTERN_ELEMENTS = 256
"""The elements of an array that an `extern` takes or gives. It is passed in registers."""

MAX_ENTRY_TYPE_NESTING = 400
"""How deep an entry's parameter or result nests. Calls walk these on the caller's own stack."""
