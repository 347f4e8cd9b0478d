"""What every subject needs: the context, jobs, keys and readiness."""
