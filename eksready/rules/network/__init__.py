"""Rules about pod networking, addresses and subnets."""
