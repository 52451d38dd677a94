"""Typed columns: numbers, categories, labelled codes and dates."""
