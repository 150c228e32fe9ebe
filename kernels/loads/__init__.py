"""The work that each frame brings: random draws and replayed captures."""
