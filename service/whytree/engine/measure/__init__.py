"""Figures about tables and models."""
