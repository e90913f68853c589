"""Controllers that are designed for a plant, and what is known of the closed loop."""
