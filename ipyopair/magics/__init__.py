"""The magics: from typed text to calls on the pair."""
