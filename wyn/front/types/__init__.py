"""Takes a syntax tree, and gives the typed core language. Start at `modules`."""
