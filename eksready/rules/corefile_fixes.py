"""Commands that mend a Corefile where it is. None of them holds the file, which may have secrets."""

import re
from collections.abc import Sequence

from eksready.analysis import commands
from eksready.analysis.restart.corefile_faults import Mend
from eksready.analysis.restart.dns import NextCorefile
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.corefile import KEY
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.rules import addon_commands

# Its dots stand for quotes, which would make the command hard to read.
_IN_JSON = f"^ *.{KEY}.: ."


def adding(cluster: Cluster, found: NextCorefile, *plugins: str) -> Fix:
    advice = f"add a line with the word {' and one with '.join(plugins)} to the Corefile's main server block"
    line = found.verdict.first_line
    return mending(cluster, found, advice, [Mend(line, "", f"    {each}") for each in plugins if line])


def mending(cluster: Cluster, found: NextCorefile, advice: str, mends: Sequence[Mend]) -> Fix:
    """With no ``mends``, an edited add-on is put back as EKS has it, and any other Corefile is opened in an editor."""
    mounted, owner = found.mounted, found.owner
    if mounted is None or not commands.gives_commands(cluster):
        return advice
    if isinstance(owner, Addon):
        code = "under corefile in the add-on's configuration"
    else:
        code = "in whatever installs CoreDNS"
    edit = commands.kubectl(cluster, "edit", "configmap", mounted.config_map, namespace=mounted.namespace)
    if mends:
        # kubectl has a shell run the editor.
        script = "; ".join(map(_substitution, mends)).replace(r"\\n", r"\\\\n")
        editor = f'perl -pi -e "{script}"'
        command = ShellCommand(("env", f"KUBE_EDITOR={editor}", *edit.words, "-o", "json"))
        return instruct(f"{advice}, {code}. This changes only that, in the cluster", command)
    if isinstance(owner, Addon) and _was_edited(owner):
        restore = "This erases all edits of the add-on that were made in the cluster, so save what you need first"
        return instruct(f"{advice}, {code}. {restore}", addon_commands.overwrite(cluster, owner))
    return instruct(f"{advice}, {code} and in the cluster", edit)


def _was_edited(addon: Addon) -> bool:
    objects = addon.edits.objects if addon.edits else ()
    return any(each.path == f".data.{KEY}" for item in objects for each in item.edits)


def _substitution(mend: Mend) -> str:
    """In JSON, the whole file is on one line."""
    if not mend.line:
        return rf"s/{_IN_JSON}.*\K\x22/\\n{mend.new}\\n\x22/"
    start = rf"{_IN_JSON}(.*?\\n){{{mend.line - 1}}}"
    if not mend.old:
        return rf"s/{start}\K/{mend.new}\\n/"
    # A slip can have any one character, and JSON may have escaped it.
    old = "".join(re.escape(x) if x in "{}" else x if x.isascii() and x.isalnum() else ".+?" for x in mend.old)
    return rf"s/{start}.*?\K{old}/{mend.new}/"
