"""What an editor asks about a file. Only `server` knows the protocol."""
