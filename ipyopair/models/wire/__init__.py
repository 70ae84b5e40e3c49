"""The wire formats. Each has a writer of requests and a reader of streamed replies."""
