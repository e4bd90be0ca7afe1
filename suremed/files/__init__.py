"""What every reader of files shares: bytes into text, parsers in a child process, and the assets."""
