"""Tables for a journal, in Word and LaTeX."""
