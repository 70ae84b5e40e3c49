"""The conversation, the loop and compaction."""
