"""What the calls do, in terms of locations, tables and streams."""
