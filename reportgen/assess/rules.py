"""The numbers in the status rules that documents state. All but the last count cycles."""

ALERT_RUN = 5  # in a row above the threshold, at least WATCH_RUN of them scored, to open an alert
WATCH_RUN = 3  # scored in a row above the watch threshold, to open a watch
CLEAR_RUN = 10  # scored in a row at or below the threshold, to close an alert
WATCH_CLEAR_RUN = 5  # scored in a row at or below the watch threshold, to close a watch
RECENT_CYCLES = 30  # a data finding bears on the status for this long after it ends
TREND_CYCLES = 30  # the trend compares the start and the end of this many scored cycles
STALE_DAYS = 14  # an engine whose last reading is older is not assessed
