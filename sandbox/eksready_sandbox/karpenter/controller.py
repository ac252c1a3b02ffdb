"""Starts the stand-in when a cluster first needs it. Until then it costs nothing."""

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.processes import KARPENTER, has_placeholder, leader
from eksready_sandbox.json_types import Json
from eksready_sandbox.karpenter import auto_mode, kinds
from eksready_sandbox.karpenter.provisioner import Provisioner


class Karpenter:
    """Auto Mode and Karpenter in one cluster."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._defined: set[bool] = set()
        self._applied: Json = {}
        self._provisioner: Provisioner | None = None

    def reconcile(self) -> None:
        context = self._context
        config = context.cluster.document.get("computeConfig", {})
        if config.get("enabled"):
            self._define(auto=True)
        if context.settings.karpenter:
            self._define(auto=False)
        process = leader(context, KARPENTER)
        if not self._defined and process is None:
            return
        self._provisioner = self._provisioner or Provisioner(context)
        has_auto_mode = True in self._defined
        if has_auto_mode and config != self._applied:
            auto_mode.apply_built_in_pools(context.kube, config)  # Not found, until the definitions are served.
            self._applied = config
        is_running = process is not None or (context.settings.karpenter and has_placeholder(context, KARPENTER))
        self._provisioner.reconcile(process, auto=has_auto_mode, karpenter=is_running)

    def _define(self, *, auto: bool) -> None:
        if auto not in self._defined:
            for definition in kinds.definitions(auto=auto):
                self._context.kube.apply(definition, "eks")
            self._defined.add(auto)
