"""Every statistical judgement about a study's results. Presentation only puts them in words."""
