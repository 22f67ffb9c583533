"""Recipients, messages, SMTP and the delivery ledger."""
