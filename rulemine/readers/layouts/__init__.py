"""The layouts that other tools write: JSON, graph files and numbered facts."""
