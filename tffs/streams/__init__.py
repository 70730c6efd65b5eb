"""The `io` objects that `open` returns."""
