# Two roles for pods: one from the map that all units share, and one in a block of its own.
# Their names cannot be those of service accounts, so each role also gives a finding whose line has to be found.
locals {
  unit0_entries = { unit0_app = { namespace = "apps", policy = "AmazonSQSReadOnlyAccess" } }
  unit0_role    = { name = aws_iam_role.unit0_job.name, arn = aws_iam_role.unit0_job.arn }
}

resource "aws_iam_role" "unit0_job" {
  name_prefix        = "unit0_job"
  assume_role_policy = local.pods_trust
}

resource "aws_iam_role_policy_attachment" "unit0_job" {
  role       = local.unit0_role.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
}

resource "aws_eks_pod_identity_association" "unit0_job" {
  cluster_name    = module.cluster.name
  namespace       = "jobs"
  service_account = "unit0_job"
  role_arn        = local.unit0_role.arn
}
