"""View models: every sentence and number of a document, worded once for both formats."""
