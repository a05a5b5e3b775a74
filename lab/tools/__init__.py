"""Checks that drive calor or Heat against the lab."""
