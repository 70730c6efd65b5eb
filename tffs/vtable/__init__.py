"""Finds plugins, checks them, and fills the slots that they leave out."""
