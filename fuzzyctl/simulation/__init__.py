"""Plants, scenarios and the closed loop."""
