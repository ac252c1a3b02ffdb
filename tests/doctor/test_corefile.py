"""A Corefile is read as CoreDNS reads it."""

import json
import shutil
import subprocess
import zlib
from datetime import timedelta

import pytest

from eksready.analysis.restart.corefile_faults import Build, judge, mends
from eksready.catalogue.corefile import meant
from eksready.model.corefile import tokens
from eksready.model.fixes import instruct
from eksready.sources.snapshot.corefiles import outline
from tests.doctor.running import COREFILE, DAY, Running


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ufeff.:53 {\r\n  errors\r\n}\r\n", [(".:53", 1), ("{", 1), ("errors", 2), ("}", 3)]),
        ('log . "{remote} # {type}" # why {\nloop', [("log", 1), (".", 1), ("{remote} # {type}", 1), ("loop", 2)]),
        ('"a \\"b\\" \\n\nc" d', [('a "b" \\n\nc', 1), ("d", 2)]),
        ('it"s "" x', [('it"s', 1), ("", 1), ("x", 1)]),
        ("cache#glued 30", [("cache", 1), ("30", 1)]),
        ("health{ {$ZONE}", [("health{", 1), ("{$ZONE}", 1)]),
    ],
)
def test_words_and_their_lines(text, words):
    assert [(each.text, each.line) for each in tokens(text)] == words


def test_a_quote_that_is_never_closed_takes_the_rest():
    *_, last = tokens('log "one\n}\n')
    assert (last.text, last.unclosed, last.last_line) == ("one\n}\n", True, 3)


@pytest.mark.parametrize(
    ("written", "plugin"),
    [
        ("foward", "forward"),
        ("kuberentes", "kubernetes"),
        ("Errors", "errors"),
        ("health{", "health"),
        ("chache", "cache"),
        ("imprt", "import"),
        ("forward", ""),
        ("alternate", ""),
        ("k8s_gateway", ""),
        ("redis", ""),
        ("dns", ""),
    ],
)
def test_a_slip_is_told_from_a_plugin_of_another_build(written, plugin):
    assert meant(written) == plugin


def without(old):
    return COREFILE.replace(old, "", 1)


STUB = "corp.example:53 {\n    forward . 10.0.0.2\n}\n"
MENDED = {
    "a slip": (COREFILE.replace("forward", "foward"), "line 12: foward is a slip for forward"),
    "two slips": (COREFILE.replace("errors", "Errors").replace("loop", "l/op"), "Errors is a slip for errors"),
    "the last brace": (COREFILE.removesuffix("}\n").rstrip(), "the file ends within a server block"),
    "an inner brace": (without("    }\n"), "line 5: ready is within the block of health, which is never closed"),
    "a brace between blocks": (COREFILE.removesuffix("}\n") + STUB, "line 16: a block starts before the one above"),
    "an early brace": (COREFILE.replace("    cache", "}\n    cache"), "line 13: this brace ends the server block"),
    "a brace before a block": (f"{COREFILE}}}\n{STUB}", "line 17: this brace closes nothing"),
    "a glued brace": (COREFILE.replace("health {", "health{"), "line 3: an opening brace needs a space"),
    "tabs and CRLF": (COREFILE.replace("    ", "\t").replace("\n", "\r\n").replace("cache", "cach"), "cach is a slip"),
    "no ready": (without("    ready\n"), "no ready plugin"),
    "no health": (without("    health {\n        lameduck 5s\n    }\n"), "no health plugin"),
    "neither": (".:53 {\n    errors\n}\n", "it lacks health too"),
}
RESTORED = {
    "a quote": (COREFILE.replace("errors", 'log . "{remote}'), "line 2: a quote is never closed"),
    "no plugin": (COREFILE.replace("errors", "hunter2"), "line 2: the first word is none of CoreDNS's own plugins"),
    "removed": (COREFILE.replace("forward", "proxy"), "proxy has been removed, in favour of forward"),
    "too new": (COREFILE.replace("errors", "multisocket"), "multisocket needs CoreDNS 1.12.0 or later"),
    "no opening brace": (COREFILE.replace("health {", "health"), "line 5: this brace ends the server block"),
    "a comma": (COREFILE.replace(".:53", ".:53,"), "a comma has no zone after it"),
    "a snippet in itself": (f"(a) {{\n import a\n}}\n{COREFILE}", "a snippet imports itself"),
}


@pytest.fixture
def site():
    site = Running()
    site.addons = []
    return site


@pytest.mark.skipif(not shutil.which("perl"), reason="the printed command uses perl")
@pytest.mark.parametrize(("text", "words"), MENDED.values(), ids=MENDED)
def test_a_fault_is_named_and_its_command_mends_it(site, tmp_path, text, words):
    site.edit_corefile(text)
    (found,) = site.examine()
    assert (found.startswith("warning corefile-"), words in site.text, site.proved >= {"corefile-invalid"}) == (
        True,
        True,
        "without" in found,
    )
    # As kubectl edit does it.
    (command,) = instruct(site.report.findings[0].fix).code
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps(site.config_map, indent=4))
    subprocess.run(["sh", "-c", f"{command.words[1].removeprefix('KUBE_EDITOR=')} {edited}"], check=True)
    site.edit_corefile(json.loads(edited.read_text())["data"]["Corefile"])
    assert (site.examine(), "corefile-invalid" in site.proved) == ([], True)


@pytest.mark.parametrize(("text", "words"), RESTORED.values(), ids=RESTORED)
def test_a_fault_that_no_edit_surely_mends_has_the_add_on_restored_and_is_reported_once(site, text, words):
    site.addons = ["coredns"]
    site.edit_corefile(text)
    assert (site.examine(), words in site.text, "hunter2" in site.text) == (["warning corefile-invalid"], True, False)
    assert site.commands[0].endswith("--resolve-conflicts OVERWRITE")


@pytest.mark.parametrize(
    "text",
    [
        f"(common) {{\n  ready\n  health\n}}\n.:53 {{\n  import common\n}}\n{STUB}",
        COREFILE.replace("errors", 'log . "{remote} }" # not a brace: {'),
        COREFILE.replace("/etc/resolv.conf", "{$UPSTREAM} {\n        tls\n    }"),
        COREFILE.replace("errors", 'template IN A x {\n  answer "{{ .Name }} 60 IN A 10.0.0.1"\n  }'),
        COREFILE.replace("errors", "hosts {\n  10.0.0.1 cache\n  reload 1m\n  }"),
        COREFILE.replace(".:53 {", "a.example,\n.:53\n{").replace("\n", "\r\n"),
        f"{COREFILE}local {{\n  whoami\n}}\n",
        ".:53\nready\nhealth\n",
    ],
)
def test_what_coredns_takes_is_proved(site, text):
    site.edit_corefile(text)
    assert (site.examine(), "corefile-invalid" in site.proved) == ([], True)


@pytest.mark.parametrize("text", [f"{COREFILE}}}\n", ".:53 {\n  ready\n  health {\n    lameduck 5s\n}\n"])
def test_braces_that_coredns_bears_are_a_note(site, text):
    site.edit_corefile(text)
    assert site.examine() == ["note corefile-invalid"]


@pytest.mark.parametrize("line", ["import /etc/coredns/custom/*.override", "{$PLUGIN}"])
def test_what_cannot_be_seen_is_not_checked(site, line):
    site.edit_corefile(COREFILE.replace("ready", line))
    assert (site.examine(), site.unchecked, "corefile-invalid" in site.proved) == ([], {"corefile-invalid"}, False)


@pytest.mark.parametrize(
    ("plugin", "pods_age", "found", "unchecked"),
    [
        ("k8s_gateway", DAY, [], {"corefile-invalid"}),
        ("k8s_gateway", timedelta(minutes=1), [], set()),
        ("erors", DAY, ["warning corefile-invalid"], set()),
    ],
)
def test_an_image_of_ones_own_may_have_more_plugins(site, plugin, pods_age, found, unchecked):
    site.container["image"] = "registry.example/acme/coredns:1.11.4"
    site.edit_corefile(COREFILE.replace("errors", plugin))
    site.run_on(site.dns, "a", "b", age=pods_age)
    assert (site.examine(), site.unchecked) == (found, unchecked)


@pytest.mark.parametrize(("case", "rule"), [("a slip", "invalid"), ("no health", "without-health")])
def test_it_is_an_error_once_pods_crash(site, case, rule):
    site.edit_corefile(MENDED[case][0])
    site.run_on(site.dns, "a", "b", waiting="CrashLoopBackOff")
    assert site.examine() == [f"error corefile-{rule}"]


def test_pods_that_are_not_probed_need_neither_plugin(site):
    del site.container["livenessProbe"], site.container["readinessProbe"]
    site.edit_corefile(MENDED["neither"][0])
    assert site.examine() == []


@pytest.mark.parametrize(("waiting", "severity"), [("", "warning"), ("ContainerCreating", "error")])
def test_a_config_map_that_is_gone(site, waiting, severity):
    site.addons = ["coredns"]
    site.remove("ConfigMap", "coredns")
    site.run_on(site.dns, "a", "b", waiting=waiting)
    assert (site.examine(), site.commands[0].endswith("PRESERVE")) == ([f"{severity} corefile-invalid"], True)


@pytest.mark.parametrize("text", [COREFILE, *(text for text, _ in (*MENDED.values(), *RESTORED.values()))])
def test_a_snapshot_keeps_what_the_verdict_and_the_command_rest_on(text):
    kept, build = outline(text, lambda word: f"x{zlib.crc32(word.encode())}"), Build(version=(1, 11, 4))
    assert (judge(kept, build).faults, mends(kept, build)) == (judge(text, build).faults, mends(text, build))
