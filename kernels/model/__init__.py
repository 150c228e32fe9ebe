"""The timing rules (docs/model.md)."""
