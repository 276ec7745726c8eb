"""Tools for writing Wyn: the formatter, the language server, the prompt and the notebook."""
