"""Interrupts, a full disk, a hung server and an answer that cannot be read."""

import errno
from datetime import timedelta

import pytest

from eksready.clients.kubernetes import KubernetesError

COMMANDS = ["teardown shop --yes", "destroy -auto-approve"]


@pytest.fixture
def world(world):
    world.kubernetes.add("Service", "web", {"type": "LoadBalancer"})
    return world


@pytest.mark.parametrize("line", COMMANDS)
@pytest.mark.parametrize(("during", "words"), [("Service", "Nothing was deleted"), ("delete", "Run the same command")])
def test_an_interrupt_says_how_things_stand_and_leaves_no_plan(world, line, during, words):
    world.kubernetes.errors[during] = KeyboardInterrupt()
    result = world.run(line)
    assert (result.exit_code, words in result.stderr, list((world.folder / "tmp").iterdir())) == (130, True, [])


@pytest.mark.parametrize("maker", ["mkdtemp", "NamedTemporaryFile"])
def test_a_full_disk_ends_a_destroy_with_a_message(world, monkeypatch, maker):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(f"tempfile.{maker}", full)
    result = world.run("destroy -auto-approve")
    assert (result.exit_code, "No space left" in result.stderr, list((world.folder / "tmp").iterdir())) == (1, True, [])


@pytest.mark.parametrize(("line", "status"), [(COMMANDS[0], 3), (COMMANDS[1], 0)])
def test_kubernetes_that_hangs_midway_is_given_up_on(world, line, status):
    def hang():
        world.clock.sleep(timedelta(seconds=20))
        return KubernetesError("timed out")

    def delete(*_):
        world.kubernetes.errors["*"] = hang
        raise hang()

    for number in range(30):
        world.kubernetes.add("Service", f"web-{number}", {"type": "LoadBalancer"})
    world.kubernetes.delete = delete
    result = world.run(line)
    assert (result.exit_code, "timed out" in result.output) == (status, True)
    assert world.clock.now() - world.clock.began < timedelta(minutes=2)


@pytest.mark.parametrize("answer", [b"", b"\xff\xfeshop\n"])
def test_no_answer_or_one_that_is_not_text_deletes_nothing(world, answer):
    result = world.run("teardown shop", answer)
    assert (result.exit_code > 0, "so nothing was" in result.stderr, world.kubernetes.deleted) == (True, True, [])
