"""Type checking: from the syntax tree to the typed core language."""
