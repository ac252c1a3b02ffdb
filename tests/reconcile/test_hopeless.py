"""When waiting longer cannot help."""

from dataclasses import replace
from datetime import timedelta

from eksready import rules
from eksready.reconcile.diagnosis import is_hopeless
from eksready.repairs import add_tolerations
from eksready.repairs.repair import ExistingAddon
from tests.support.models import APPS, changed, live, node, pending


def long_pending():
    (pod,) = pending().status.workloads[0].pods
    return pending(pods=(replace(pod, age=timedelta(minutes=9)),))


def test_old_pending_pods_are_not_hopeless_while_a_node_is_coming():
    starting = live(node(ready=False, age=timedelta(seconds=20)), addons=(long_pending(),))
    assert not is_hopeless(rules.evaluate(starting), overdue=True)
    assert is_hopeless(rules.evaluate(live(node(APPS), addons=(long_pending(),))), overdue=False)


def test_the_old_pods_are_not_patched_during_the_update_that_cures_them():
    updating, cure = pending(status="UPDATING"), {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    assert list(add_tolerations.propose(ExistingAddon(live(node(APPS)), changed(updating, configuration=cure)))) == []
    assert len(list(add_tolerations.propose(ExistingAddon(live(node(APPS)), updating)))) == 1
