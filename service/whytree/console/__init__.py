"""The console: pages that read through `operations`, and scripts that act through the API."""
