"""Can A reach B on this port? Each hop answers yes, a barrier or unknown, and so does the whole path."""
