"""Repairs: a file for each, which declares it as ``REPAIR``; the registry that finds them; and their executor."""
