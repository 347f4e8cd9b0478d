"""The running service beside its peers."""
