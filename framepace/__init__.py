"""Find a console game's best frame origin offset by simulation."""
