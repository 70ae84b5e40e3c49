"""What cells define, use and change, read from their code. Nothing is run or traced."""
