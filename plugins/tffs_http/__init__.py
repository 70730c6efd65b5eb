"""Read-only `http` and `https`, and the transport that the S3 plugin shares."""
