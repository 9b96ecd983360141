"""The `crl` command: parse, call, print."""
