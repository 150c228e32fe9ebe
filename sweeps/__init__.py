"""From a study to stored figures (docs/architecture.md)."""
