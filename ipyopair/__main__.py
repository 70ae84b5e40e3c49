"""`python -m ipyopair`."""

from ipyopair.cli import main

raise SystemExit(main())
