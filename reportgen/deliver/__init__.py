"""Packs, signs, checks and mails finished files."""
