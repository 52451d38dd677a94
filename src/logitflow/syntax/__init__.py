"""R's formulas and expressions as trees. Nothing here touches data."""
