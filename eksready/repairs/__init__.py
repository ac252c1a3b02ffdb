"""Repairs. Each module proposes actions as a pure function of the model, and the Repairer carries them out."""
