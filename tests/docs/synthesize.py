"""Synthesizes snippets, read as a JSON object from standard input, each into the folder of its name."""

import json
import sys

import eksready_cdktf

# isort: split
import cdktf
from cdktf_cdktf_provider_aws.provider import AwsProvider

from stacks.fleet import FLEET, FleetStack, Member


def names_for(code, stack):
    """What a snippet takes for granted."""
    names = {**vars(cdktf), **vars(eksready_cdktf), "Member": Member, "stack": stack}
    if "Cluster(" not in code:
        names["role"] = "arn:aws:iam::111122223333:role/web"
        names["cluster"] = eksready_cdktf.Cluster(stack, "eks", name="prod", version="1.36")
    return names


def synthesize(folder, code):
    app = cdktf.App(outdir=folder, stack_traces=False)
    stack = cdktf.TerraformStack(app, "snippet")
    AwsProvider(stack, "aws", region="us-east-1")
    names = names_for(code, stack)
    exec(compile(code, folder, "exec"), names)
    if "add_node_group" not in code and "other_nodes" not in code:
        names["cluster"].add_node_group("main")
    for name, member in names.get("FLEET", {}).items():
        FLEET[name] = member
        FleetStack(app, name)
    app.synth()


if __name__ == "__main__":
    for folder, code in json.load(sys.stdin).items():
        synthesize(folder, code)
