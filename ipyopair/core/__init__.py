"""Plain values, pure rules, and the protocols that join the other packages."""
