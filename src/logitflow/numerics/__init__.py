"""Arrays, matrices, distributions and the ROC kernel. Nothing here knows of a study."""
