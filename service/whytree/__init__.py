"""Whytree turns a table into a decision that can be explained."""

from whytree.client.client import Client
from whytree.client.errors import ServiceError, Unreachable, WhytreeError
from whytree.client.version import Version

__all__ = ["Client", "ServiceError", "Unreachable", "Version", "WhytreeError"]
