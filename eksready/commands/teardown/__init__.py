"""Clears what would keep a cluster, or the network under it, from being deleted."""
