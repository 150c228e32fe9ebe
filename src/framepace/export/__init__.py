"""Writes a recommendation as a C header (docs/export.md)."""
