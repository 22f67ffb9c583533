"""Cycles to failure, learnt from engines that failed."""
