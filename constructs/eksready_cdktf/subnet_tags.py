"""Tags on subnets that other code owns."""

from collections.abc import Sequence

from eksready_cdktf import terraform
from eksready_cdktf.binding import Construct, Fn, TerraformCount, TerraformResource, Token, ec2_tag


def add(scope: Construct, subnet_ids: Sequence[str], key: str, value: str) -> list[TerraformResource]:
    if terraform.is_list_token(ids := list(subnet_ids)):
        count = TerraformCount.of(Fn.length_of(ids))
        each = Token.as_string(Fn.element(ids, count.index))
        return [ec2_tag.Ec2Tag(scope, "subnet-tags", count=count, resource_id=each, key=key, value=value)]
    return [
        ec2_tag.Ec2Tag(scope, f"tag-{terraform.id_for(scope, id)}", resource_id=id, key=key, value=value)
        for id in dict.fromkeys(ids)
    ]
