"""The facts about one engine that several sections share."""
