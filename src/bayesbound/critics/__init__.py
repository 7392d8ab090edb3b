"""Models of P(class | row), one family a file, behind one protocol."""
