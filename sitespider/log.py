"""Notices: the log lines that the `sitespider` command shows even when its log is off."""

import logging

# The parent of every module's logger.
logger = logging.getLogger("sitespider")


def notice(message: str) -> None:
    logger.info("%s", message, extra={"notice": True})


def is_notice(record: logging.LogRecord) -> bool:
    return hasattr(record, "notice")
