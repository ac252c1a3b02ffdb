"""The EKS API. Handlers record what was asked for; the controllers then make it so."""
