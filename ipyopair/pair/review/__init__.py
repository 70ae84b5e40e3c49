"""Reviews of a diff, a commit or a pull request, with notebooks seen as cells."""
