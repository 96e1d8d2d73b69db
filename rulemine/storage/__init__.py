"""Writing whole or not at all, the guard on users' files, and a run's folder."""
