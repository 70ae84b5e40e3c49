"""The project's files, git and watching."""
