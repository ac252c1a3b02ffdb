locals {
  subnets = ["subnet-0aaa1111", "subnet-0bbb2222"]
}

resource "aws_iam_role" "cluster" {
  name = "main-cluster"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "eks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy_attachment" "cluster" {
  role       = aws_iam_role.cluster.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}

resource "aws_eks_cluster" "main" {
  name       = "main"
  version    = "1.34"
  role_arn   = aws_iam_role.cluster.arn
  depends_on = [aws_iam_role_policy_attachment.cluster]

  vpc_config {
    subnet_ids = local.subnets
  }
}
