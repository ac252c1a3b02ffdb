"""The server's life: start, say where it listens, serve until told to stop or orphaned, and leave nothing behind."""

import functools
import gc
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from eksready_sandbox.aws import images
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.server.adoption import Adopted
from eksready_sandbox.settings import Settings


def main() -> None:
    order = json.loads(sys.argv[1])
    folder = Path(order["folder"])
    if os.getpgrp() != os.getpid():
        raise SystemExit("The server must lead its own process group. Start it with `eksready sandbox run` or `up`.")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)

    reasons_to_stop: list[object] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: reasons_to_stop.append(number))
    if not order["detached"]:
        # The pipe closes when the parent ends, even by SIGKILL.
        threading.Thread(target=lambda: reasons_to_stop.append(os.read(0, 1)), daemon=True).start()
    # In the same way, this ends our own process group if we are killed.
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", "read -r _; kill -s KILL 0"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )

    gc.disable()  # Collecting would take a quarter of the time that moto takes to load, and nearly all of it stays.
    _configure_moto(folder)
    _share_service_models()
    from werkzeug.serving import make_server

    from eksready_sandbox.server.gateway import Gateway
    from eksready_sandbox.world import World

    world, adopted = World(folder, Settings(**order["settings"])), Adopted()
    try:
        server = make_server("127.0.0.1", 0, Gateway(world, adopted), threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connection = {
            "endpoint": f"http://127.0.0.1:{server.server_port}",
            "access_key": world.account.access_key,
            "secret_key": world.account.secret_key,
        }
        print(json.dumps(connection), flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        world.warm_up()
        gc.freeze()
        gc.set_threshold(100_000)
        gc.enable()
        while not reasons_to_stop:
            time.sleep(0.1)
        adopted.end()
    except Exception:
        logging.exception("The server failed")
    finally:
        world.kill()
        watchdog.kill()
        watchdog.wait()
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # Unloading moto in an orderly way takes a second and gains nothing.


def _configure_moto(folder: Path) -> None:
    # moto reads these when it is imported.
    for name in [name for name in os.environ if name.startswith("MOTO_")]:
        del os.environ[name]
    (folder / "images.json").write_text(json.dumps(images.moto_images()))
    os.environ.update(
        MOTO_ACCOUNT_ID=ACCOUNT_ID,
        MOTO_AMIS_PATH=str(folder / "images.json"),
        MOTO_IAM_LOAD_MANAGED_POLICIES="true",
    )


def _share_service_models() -> None:
    """moto makes several botocore sessions, each of which would parse EC2's large model again."""
    import botocore.session

    module: Any = botocore.session
    module.create_loader = functools.cache(module.create_loader)


if __name__ == "__main__":
    main()
