"""The sections of an engine's report, worded once for both formats."""
