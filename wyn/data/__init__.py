"""Values on the command line and in data files, read and written as a Wyn type directs."""
