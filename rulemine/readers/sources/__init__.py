"""From what the user names (paths, folders, archives, data sets) to the files to read."""
