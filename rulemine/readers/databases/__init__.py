"""Databases. These modules import SQLAlchemy, so they are imported only when one is read."""
