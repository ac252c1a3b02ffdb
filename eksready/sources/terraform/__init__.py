"""What Terraform's plans and states say of EKS clusters. Nothing here asks AWS.

``plan_files.read_plans`` takes a path, in any of the forms that people save a plan in, and ``clusters.describe`` a
parsed plan. ``state`` reads a state.
"""
