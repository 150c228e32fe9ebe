"""Runs a whole study, on this machine's threads or on a cluster."""
