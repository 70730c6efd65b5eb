"""What all I/O of one client shares: threads, memory, retries and counters."""
