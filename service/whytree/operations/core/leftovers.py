"""Removing the data that a killed process left behind: temporary files, and erasures not yet wiped."""

import threading
import time

import structlog
from sqlalchemy.exc import OperationalError

from whytree.operations.core.context import Service
from whytree.scratch import remove_abandoned_folders

_PAUSE_SECONDS = 60

log = structlog.get_logger()


def keep_removing_leftovers(service: Service) -> None:
    threading.Thread(target=_remove_forever, args=[service], name="leftovers", daemon=True).start()


def _remove_forever(service: Service) -> None:
    while True:
        remove_abandoned_folders()
        try:
            service.database.finish_erasing()
        except OperationalError as error:
            log.warning("erasure not finished yet", reason=str(error.orig))
        time.sleep(_PAUSE_SECONDS)
