"""Rule bases from data: where to start, what to minimise, and how."""
