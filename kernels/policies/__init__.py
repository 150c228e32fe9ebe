"""Pacing policies and resolution scalers, as plain functions, and how they are compiled."""
