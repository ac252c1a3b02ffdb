"""Findings and events, written for people and for programs."""
