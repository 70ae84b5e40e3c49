"""The package's version, which the JupyterLab plugin must match."""

__version__ = "0.1.0"
