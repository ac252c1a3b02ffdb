# A team: a node group, and other resources that make twenty in all.
locals {
  unit0_entries = { unit0_nodes = merge(local.tainted, { size = 3 }) }
  unit0_ports   = { for number in range(8) : "port-${number}" => 8000 + number }
  unit0_tags    = { cluster = module.cluster.name, team = "unit0_team" }
}

resource "aws_security_group" "unit0_pods" {
  name = "unit0_pods"
  tags = local.unit0_tags
}

resource "aws_vpc_security_group_ingress_rule" "unit0_pods" {
  for_each          = local.unit0_ports
  security_group_id = aws_security_group.unit0_pods.id
  cidr_ipv4         = "10.0.0.0/16"
  ip_protocol       = "tcp"
  from_port         = each.value
  to_port           = each.value
}

resource "aws_sqs_queue" "unit0_work" {
  for_each = local.unit0_ports
  name     = "unit0_${each.key}"
  tags     = local.unit0_tags
}
