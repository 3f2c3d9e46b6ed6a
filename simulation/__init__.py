"""User models, the simulator, online learning, and the measures TC and ADL."""
