"""From tables to pages: the HTML report, and the manuscript's tables in Word and LaTeX."""
