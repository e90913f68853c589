"""Plants from logs: `identify`, its search and its training."""
