"""Rerunning an unchanged `%%agent` cell without calling a model."""
