from tests.support.lab import browser, jupyter, lab  # noqa: F401
