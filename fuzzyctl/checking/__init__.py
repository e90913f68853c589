"""What a rule base does at every input, and what a controller does to a plant."""
