"""From a user's plain Python function to a graph. `function` is the way in."""
