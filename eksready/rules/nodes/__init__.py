"""Rules about whether nodes launch, join and become usable."""
