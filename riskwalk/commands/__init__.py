"""One module per command. Each imports its work inside the function, so that `--help` is quick."""
