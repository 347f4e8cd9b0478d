"""The job queue, leases and the supervised child process. Nothing here knows what a job does."""
