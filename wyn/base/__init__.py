"""What every stage shares: scalar types, signatures, source positions and limits."""
