"""The default recipe for healthy histories: engines in service, each judged against its own level."""
